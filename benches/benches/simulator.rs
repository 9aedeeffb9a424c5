//! Benchmarks the simulator: parsing, loading, planning and applying.

#![expect(clippy::unwrap_used, reason = "a workload that fails should stop the benchmark")]

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tfchurn_benches::{Workload, applied};
use tfchurn_sim::apply::Interleaving;
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::plan::{Inputs, PlanRequest};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::parse_body;

const SIZES: [usize; 5] = [10, 100, 1_000, 10_000, 100_000];

fn reading(criterion: &mut Criterion) {
    let code = Workload::Deep.code(1_000);
    let mut group = criterion.benchmark_group("read");
    group.throughput(Throughput::Bytes(code.len() as u64));
    group.bench_function("parse", |bench| {
        bench.iter(|| parse_body(black_box(&code), FileId::default()).unwrap())
    });
    group.bench_function("load", |bench| {
        bench.iter(|| Config::from_text(black_box(&code)).unwrap())
    });
}

/// Times one plan of each workload, after its first node is tainted.
fn planning(criterion: &mut Criterion) {
    for workload in Workload::PLANNED {
        let mut group = criterion.benchmark_group(format!("plan/{}", workload.name()));
        for size in SIZES {
            let config = LazyCell::new(|| workload.load(size).unwrap());
            let world = LazyCell::new(|| {
                let (mut world, step) = applied(&config).unwrap();
                world.edit(&step).unwrap();
                world
            });
            group.throughput(Throughput::Elements(size as u64)).sample_size(10);
            for NamedSemantics { name, semantics, .. } in
                [NamedSemantics::old(), NamedSemantics::latest(), NamedSemantics::fixed()]
            {
                group.bench_function(BenchmarkId::new(name, size), |bench| {
                    let planner = world.planner(semantics);
                    bench.iter(|| planner.plan(&world.state, PlanRequest::default()).unwrap());
                });
            }
        }
    }
}

/// Times the plan that `compare.py` times real Terraform on: the cluster case, with one node added.
fn cluster(criterion: &mut Criterion) {
    let folder =
        Folder::on_disk(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/cases/scale/cluster"));
    let (config, semantics) =
        (Config::load(folder, LoadOptions::default()).unwrap(), NamedSemantics::latest().semantics);
    let with_nodes = |nodes: usize| Inputs {
        variables: [("nodes".into(), nodes.into())].into(),
        ..Inputs::default()
    };
    let mut group = criterion.benchmark_group("cluster");
    for nodes in [5, 100, 1_000, 10_000, 100_000] {
        group.sample_size(10).bench_function(BenchmarkId::from_parameter(nodes), |bench| {
            let mut world = World::new(&config).with_inputs(with_nodes(nodes));
            world.start(semantics).unwrap();
            world.inputs = with_nodes(nodes + 1);
            bench.iter(|| {
                world.planner(semantics).plan(&world.state, PlanRequest::default()).unwrap()
            });
        });
    }
}

fn applying(criterion: &mut Criterion) {
    let config = Workload::Count.load(1_000).unwrap();
    let world = World::new(&config);
    let planner = world.planner(NamedSemantics::latest().semantics);
    let plan = planner.plan(&world.state, PlanRequest::default()).unwrap();
    criterion.bench_function("apply/1000", |bench| {
        bench.iter(|| planner.apply(&plan, Interleaving::Lucky))
    });
}

criterion_group!(benches, reading, planning, cluster, applying);
criterion_main!(benches);
