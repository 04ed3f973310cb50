//! Embeds the runtime's source, so that the binary needs no checkout.

use std::path::Path;
use std::{env, fs, io};

fn list(path: &Path, root: &Path, entries: &mut Vec<String>) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| list(&entry?.path(), root, entries));
    }
    let relative = path.strip_prefix(root).map_err(io::Error::other)?;
    // No absolute path, since a target folder can outlive the checkout that filled it.
    let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {relative:?}))");
    entries.push(format!("({relative:?}, {text}),\n"));
    Ok(())
}

fn main() -> io::Result<()> {
    let root = env::current_dir()?;
    let mut entries = Vec::new();
    for part in ["runtime/Cargo.toml", "runtime/include", "runtime/src"] {
        println!("cargo::rerun-if-changed={part}");
        list(&root.join(part), &root, &mut entries)?;
    }
    entries.sort();
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(Path::new(&out).join("runtime.rs"), format!("&[{}]", entries.concat()))
}
