//! Runs the examples on each oracle's manual page.

use tfchurn_oracles::invariants;

use crate::{NOTHING, account, findings, verdicts};

fn block_under(page: &str, heading: &str) -> String {
    let section = page.split_once(&format!("## {heading}\n")).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1.to_owned()
}

#[test]
fn each_failing_example_fails_and_each_twin_holds() {
    let mut accounts = String::new();
    for oracle in invariants::ALL {
        let page = invariants::manual(oracle.name()).unwrap();
        assert!(page.contains("## Blind spots"), "{}", oracle.name());
        let [fails, holds, case] =
            ["Fails", "Holds", "After"].map(|heading| block_under(&page, heading));
        let found = findings(&fails, &case, "latest");
        accounts += &account(found.iter().find(|it| it.oracle == oracle.name()).unwrap());
        assert_eq!(verdicts(&holds, &case, "latest"), NOTHING, "{}", oracle.name());
    }
    insta::assert_snapshot!(accounts);
}
