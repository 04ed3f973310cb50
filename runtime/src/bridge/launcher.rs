//! What `mpirun` and its kin tell a process.

/// Slurm's comes last: an `mpirun` inside a job hands the job's own value to every rank.
const LOCAL_RANK: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "SLURM_LOCALID",
];

/// This process's number among the ranks on its node, if a launcher started it.
pub fn local_rank() -> Option<usize> {
    LOCAL_RANK.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}
