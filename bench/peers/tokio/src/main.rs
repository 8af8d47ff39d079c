//! Tokio's side of the comparison. The command line and the report are those of harness/harness.hpp.

mod workloads;

use std::time::Instant;
use tokio::runtime::{Builder, Runtime};

/// One run of a workload, timed from its creation or from `restart`.
pub struct Trial {
    pub size: u64,
    started: Instant,
    usage: Usage,
}

impl Trial {
    fn new(size: u64) -> Self {
        Trial { size, usage: Usage::now(), started: Instant::now() }
    }

    /// Leaves the set-up so far out of the measurement.
    pub fn restart(&mut self) {
        *self = Trial::new(self.size);
    }

    pub fn finish(&self, ops: u64) {
        let wall_ns = self.started.elapsed().as_nanos() as f64;
        let usage = Usage::now();
        let ops = ops as f64;
        println!(
            "ops={ops} ns={:.2} cpu_ns={:.2} context_switches={}",
            wall_ns / ops,
            (usage.cpu_ns - self.usage.cpu_ns) as f64 / ops,
            usage.context_switches - self.usage.context_switches
        );
    }
}

struct Usage {
    cpu_ns: i64,
    context_switches: i64,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: rusage is plain data, which getrusage fills in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let ns = |time: libc::timeval| time.tv_sec * 1_000_000_000 + time.tv_usec * 1_000;
        Usage {
            cpu_ns: ns(usage.ru_utime) + ns(usage.ru_stime),
            context_switches: usage.ru_nvcsw + usage.ru_nivcsw,
        }
    }
}

fn parse_size(workload: &str, size: &str) -> Option<u64> {
    let row = include_str!("../../../sizes.txt")
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .find(|row| row.first() == Some(&workload))?;
    let number = match size {
        "small" => row[1],
        "large" => row[2],
        number => number,
    };
    number.parse().ok().filter(|&size| size > 0)
}

/// On one processor the current-thread scheduler is the faster of Tokio's two.
fn runtime(procs: usize) -> Runtime {
    let mut builder = if procs == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.worker_threads(procs).enable_all().build().expect("cannot start the runtime")
}

fn run(arguments: &[String]) -> Option<()> {
    let name = arguments.first()?;
    let (_, workload) = workloads::ALL.iter().find(|(known, _)| known == name)?;
    let procs = arguments.get(1)?.parse().ok().filter(|&procs| procs > 0)?;
    let size = parse_size(name, arguments.get(2).map_or("large", String::as_str))?;
    let runtime = runtime(procs);
    // Spawned, because the future given to block_on runs outside the workers.
    runtime.block_on(runtime.spawn(workload(Trial::new(size)))).expect("the workload failed");
    Some(())
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let names = workloads::ALL.map(|(name, _)| name).join(" ");
    if arguments == ["--list"] {
        println!("{names}");
    } else if run(&arguments).is_none() {
        eprintln!("usage: tokio_workloads WORKLOAD PROCS [small|large|NUMBER]\nworkloads: {names}");
        std::process::exit(2);
    }
}
