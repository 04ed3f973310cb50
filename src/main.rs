fn main() -> std::process::ExitCode {
    fortlift::cli::main()
}
