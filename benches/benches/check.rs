//! Benchmarks `check`, which tries every single edit, on a large root module.

#![expect(clippy::unwrap_used, reason = "a workload that fails should stop the benchmark")]

use criterion::{Criterion, criterion_group, criterion_main};
use tfchurn_benches::Workload;
use tfchurn_check::{Options, check_folder};
use tfchurn_sim::config::Folder;

fn estate(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("check");
    for resources in [100, 1000] {
        let folder = Folder::in_memory([("main.tf", Workload::Estate.code(resources))]);
        group.sample_size(10).bench_function(format!("estate/{resources}"), |bench| {
            bench.iter(|| {
                assert!(
                    check_folder(folder.clone(), &Options::default(), &()).unwrap().is_complete()
                )
            });
        });
    }
}

criterion_group!(benches, estate);
criterion_main!(benches);
