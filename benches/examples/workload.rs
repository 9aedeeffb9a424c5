//! Prints a workload's code, for `compare.py`: `workload deep 10000`.

use tfchurn_benches::Workload;

fn main() -> Result<(), &'static str> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, size] = &arguments[..] else { return Err("expected a workload's name and a size") };
    let workload = Workload::PLANNED
        .into_iter()
        .chain([Workload::Estate])
        .find(|it| it.name() == *name)
        .ok_or("there is no such workload")?;
    print!("{}", workload.code(size.parse().map_err(|_| "the size is not a number")?));
    Ok(())
}
