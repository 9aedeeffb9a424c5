//! Benchmarks `diff` on one folder of a git repository, alone and with many unrelated files beside it.

#![expect(clippy::unwrap_used, reason = "a workload that fails should stop the benchmark")]

use std::path::Path;
use std::process::Command;

use criterion::{Criterion, criterion_group, criterion_main};
use tfchurn_benches::Workload;
use tfchurn_check::{Options, diff};
use tfchurn_project::Project;
use tfchurn_project::revisions::Revisions;

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn unrelated_files(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("diff");
    for others in [0, 20_000] {
        let (top, code) = (tempfile::tempdir().unwrap(), Workload::Estate.code(100));
        let folder = top.path().join("infra");
        write(&folder.join("main.tf"), &code);
        (0..others)
            .for_each(|at| write(&top.path().join(format!("app/{}/{at}.js", at % 200)), "1"));
        for line in [
            "init -q",
            "add -A",
            "-c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm base",
        ] {
            assert!(
                Command::new("git")
                    .current_dir(&top)
                    .args(line.split(' '))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        write(&folder.join("main.tf"), &(code + "resource \"terraform_data\" \"new\" {}\n"));
        group.bench_function(format!("beside/{others}"), |bench| {
            bench.iter(|| {
                let revisions = Revisions::open("HEAD", None, &Project::open(&folder)).unwrap();
                assert_eq!(diff(&revisions, false, &Options::default(), &()).unwrap().scenarios, 1);
            });
        });
    }
}

criterion_group!(benches, unrelated_files);
criterion_main!(benches);
