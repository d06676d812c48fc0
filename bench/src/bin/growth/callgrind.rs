//! Counts instructions by talking to the callgrind that runs this program.

use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

// From valgrind.h and callgrind.h.
const RUNNING_ON_VALGRIND: u64 = 0x1001;
const DUMP_STATS: u64 = 0x4354_0000;
const ZERO_STATS: u64 = 0x4354_0001;
const START_INSTRUMENTATION: u64 = 0x4354_0004;
const STOP_INSTRUMENTATION: u64 = 0x4354_0005;

const PROFILES: &str = "GROWTH_PROFILES";

pub fn is_running() -> bool {
    request(RUNNING_ON_VALGRIND) != 0
}

/// The profiles stay beside the program, numbered in the order of counting, for `callgrind_annotate`.
pub fn run_again_inside() -> ExitCode {
    if !cfg!(target_arch = "x86_64") {
        eprintln!("this counts only on x86-64");
        return ExitCode::FAILURE;
    }
    let status = env::current_exe().and_then(|program| {
        let folder = program.with_extension("profiles");
        fs::create_dir_all(&folder)?;
        Command::new("valgrind")
            .args(["--quiet", "--tool=callgrind", "--instr-atstart=no"])
            .arg(format!("--callgrind-out-file={}/count", folder.display()))
            .env(PROFILES, folder)
            .arg(program)
            .args(env::args_os().skip(1))
            .status()
    });
    match status {
        Ok(status) if status.success() => return ExitCode::SUCCESS,
        Ok(_) => {}
        Err(error) => eprintln!("cannot run valgrind: {error}"),
    }
    ExitCode::FAILURE
}

/// The instructions that `work` takes. All else runs uncounted, which is many times faster.
pub fn count(work: impl FnOnce()) -> u64 {
    static DUMPS: AtomicU32 = AtomicU32::new(0);
    request(START_INSTRUMENTATION);
    request(ZERO_STATS);
    work();
    request(DUMP_STATS);
    request(STOP_INSTRUMENTATION);
    let folder = env::var(PROFILES).expect("it starts valgrind itself");
    let number = DUMPS.fetch_add(1, Ordering::Relaxed) + 1;
    let profile = fs::read_to_string(format!("{folder}/count.{number}")).unwrap();
    profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok()).unwrap()
}

/// Valgrind's client request. Its crates need libclang to build.
#[cfg(target_arch = "x86_64")]
fn request(code: u64) -> u64 {
    let (arguments, mut answer) = ([code, 0, 0, 0, 0, 0], 0);
    // SAFETY: the rotations add up to 128 bits and `rbx` is swapped with itself, so only the flags
    // change. Valgrind, which knows the sequence, reads `arguments` and writes `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(),
            inout("rdx") answer,
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: u64) -> u64 {
    0
}
