//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use tfchurn_check::Acceptance;
use tfchurn_explore::USUAL_SCENARIOS;
use tfchurn_oracles::campaign::Shard;
use tfchurn_sim::address::{Address, Pattern};
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::semantics::{Named, UnknownSemantics};
use tfchurn_sim::value::Privacy;

/// Finds the Terraform edits that replace more than they should.
///
/// Exit status: 0 clean, 1 error or a change that could not all be compared, 2 findings.
#[derive(Parser)]
#[command(name = "tfchurn", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(long, short, global = true, value_name = "J")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search edits of a folder's inputs for needless replacements and other faults
    Check(Check),
    /// Say what a change does and what it destroys, by planning the head against the base
    Diff(Diff),
    /// Show the plans of one scenario under several semantics, side by side
    Plan(Plan),
    /// Say for each replacement in a real saved plan whether it is needed
    Why(Why),
    /// Ask the installed providers which changes force replacement, and write that to .tfchurn/providers
    Learn(Learn),
    /// Generate graphs and steps, and check every oracle on them
    Fuzz(Fuzz),
    /// Run cases against their recordings and the findings that they claim
    Replay(Replay),
    /// Show the manual page of an oracle or a quirk, or `oracles` or `releases` for all
    Explain { name: Option<String> },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Answer the questions of `diff --ask-providers`, which starts this itself
    #[command(hide = true)]
    RunProviders(RunProviders),
}

/// A wrapper, since clap takes a bare `Vec` for a repeated flag.
#[derive(Clone)]
pub struct SemanticsList(pub Vec<Named>);

#[derive(Args)]
pub struct Releases {
    /// A list of `old`, `latest`, `fixed`, `all`, or releases such as `1.5` and `tofu-1.11.5`
    #[arg(long, value_name = "LIST", value_parser = semantics)]
    semantics: Option<SemanticsList>,
}

impl Releases {
    /// Empty if the flag is not given.
    pub fn list(&self) -> Vec<Named> {
        self.semantics.clone().map(|list| list.0).unwrap_or_default()
    }

    pub fn or_usual(&self) -> Vec<Named> {
        self.semantics
            .clone()
            .map_or_else(|| vec![Named::old(), Named::latest(), Named::fixed()], |list| list.0)
    }
}

/// What a folder is loaded with.
#[derive(Args)]
pub struct Loading {
    /// Add facts about the cloud from a JSON file
    #[arg(long, value_name = "FILE")]
    pub facts: Vec<PathBuf>,
    /// The output of `terraform providers schema -json`, for providers with no built-in facts
    #[arg(long, value_name = "FILE")]
    pub provider_schema: Vec<PathBuf>,
    /// A folder of git clones, for remote modules and for cases whose code is in another repository
    #[arg(long, value_name = "DIR")]
    pub checkouts: Option<PathBuf>,
}

#[derive(Args)]
pub struct Network {
    /// Download the remote modules, sources and submodules that are missing, and the providers that are to be run. Later runs read them from the cache
    #[arg(long)]
    pub fetch: bool,
}

#[derive(Args)]
pub struct Values {
    /// Set a root variable; `-var` works too
    #[arg(long = "var", value_name = "NAME=VALUE")]
    _var: Vec<String>,
    /// Read root variables from a file; `-var-file` works too
    #[arg(long = "var-file", value_name = "FILE")]
    _var_file: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Variables {
    #[command(flatten)]
    values: Values,
    /// Start from a state file, or from `terraform show -json` of one
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Print where the time went, to standard error
    #[arg(long)]
    pub profile: bool,
}

/// What `check` and `diff` have in common.
#[derive(Args)]
pub struct Scope {
    /// The root module
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Take every root module and example under DIR
    #[arg(long, short, conflicts_with = "state")]
    pub recursive: bool,
    /// Take only the Kth of N parts of those folders
    #[arg(long, value_name = "K/N", requires = "recursive", conflicts_with_all = ["write_baseline", "fix"])]
    pub shard: Option<Shard>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: CheckFormat,
    /// Write the report as JSON to this file too
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    pub write_json: Option<PathBuf>,
    /// The mildest finding that gives exit status 2 [default: error]
    #[arg(long, value_enum)]
    pub fail_on: Option<Threshold>,
    /// Report only what is not in this file
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write all findings to the baseline file, and exit 0
    #[arg(long)]
    pub write_baseline: bool,
    /// Edit the files, where a rewrite ends a finding and changes no instance
    #[arg(long, conflicts_with = "write_baseline")]
    pub fix: bool,
    /// Print the patch of `--fix`, and write nothing
    #[arg(long, requires = "fix", conflicts_with = "format")]
    pub dry_run: bool,
    /// Stop after this long, such as `60s`, and say what is left
    #[arg(long, value_parser = duration, default_value = "15m")]
    pub time: Duration,
    /// Show notes too, and all that is known of each finding
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub variables: Variables,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub scope: Scope,
    /// Show only the findings that this revision or folder lacks
    #[arg(long, value_name = "REV|DIR", conflicts_with = "write_baseline")]
    pub base: Option<String>,
    /// Write each finding as a case that `replay` runs
    #[arg(long, value_name = "DIR", conflicts_with = "state")]
    pub save: Option<PathBuf>,
    /// Let `--fix` give a published module new keys, and write the upgrade note for its callers
    #[arg(long, requires = "fix")]
    pub breaking: bool,
    /// Edit this input only at its end
    #[arg(long, value_name = "INPUT")]
    pub append_only: Vec<String>,
    /// Also try instances that are deleted outside Terraform
    #[arg(long)]
    pub vanish: bool,
    /// Add random sequences to the single edits, up to about this many scenarios in each folder
    #[arg(long, value_name = "N", default_value_t = USUAL_SCENARIOS)]
    pub scenarios: usize,
    /// Decides the random sequences
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct Diff {
    /// What is deployed: a revision, or another copy of DIR. For a branch, where the head left it
    #[arg(long, value_name = "REV|DIR")]
    pub base: String,
    /// What is to be deployed [default: the files as they are]
    #[arg(long, value_name = "REV", conflicts_with = "fix")]
    pub head: Option<String>,
    /// Exit 0 even if the change reaches something that could not be compared
    #[arg(long)]
    pub allow_incomplete: bool,
    /// Agree to destroy an instance, a resource or all in a module. `FOLDER:` or `ENVIRONMENT:` in front limits it to that
    #[arg(long, value_name = "ADDRESS")]
    pub accept: Vec<Acceptance>,
    #[command(flatten)]
    pub asking: Asking,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub struct Asking {
    /// Have the providers' own binaries plan each changed instance, with no cloud behind them
    #[arg(long)]
    pub ask_providers: bool,
    /// Look for the binaries in this mirror or plugin cache first
    #[arg(long, value_name = "DIR", requires = "ask_providers")]
    pub plugin_dir: Option<PathBuf>,
    /// Run this provider, such as `hashicorp/aws`, even though the base does not use it
    #[arg(long, value_name = "SOURCE", requires = "ask_providers")]
    pub trust_provider: Vec<String>,
    /// How long a provider may take to start
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    pub provider_timeout: Duration,
}

#[derive(Args)]
pub struct RunProviders {
    #[arg(long, value_parser = duration)]
    pub timeout: Duration,
    /// Set when this process has a network namespace of its own
    #[arg(long)]
    pub isolated: bool,
}

#[derive(Args)]
pub struct Plan {
    /// A root module. With no step on the command line, the steps are those of its case.json
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Give a root variable a new value
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Give a literal such as `local.zones`, a data file or a data source's result a new value
    #[arg(long, value_name = "NAME=VALUE")]
    pub edit: Vec<String>,
    /// Plan as if a root variable, or `VARIABLE.MEMBER`, were known only after apply
    #[arg(long, value_name = "NAME")]
    pub hide: Vec<String>,
    /// Mark an instance for replacement
    #[arg(long, value_name = "ADDRESS")]
    pub taint: Vec<Address>,
    /// Delete an instance outside Terraform
    #[arg(long, value_name = "ADDRESS")]
    pub vanish: Vec<Address>,
    /// Plan with Terraform's `-target`
    #[arg(long, value_name = "ADDRESS")]
    pub target: Vec<Pattern>,
    /// Plan with Terraform's `-destroy`
    #[arg(long)]
    pub destroy: bool,
    /// Apply in a random order that the graph allows, and not the most fortunate one
    #[arg(long)]
    pub seed: Option<u64>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: PlanFormat,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub variables: Variables,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct Why {
    /// The output of `terraform show -json` for a saved plan, or `-` to read it from standard input
    pub plan: PathBuf,
    /// The root module in which the plan was made
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    pub format: WhyFormat,
    #[command(flatten)]
    pub values: Values,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct Learn {
    /// A root module in which `terraform init` has run, or any with --fetch
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Ask every installed provider about all its types, and not only about those that the code uses
    #[arg(long)]
    pub all: bool,
    /// Take the providers from this mirror or plugin cache [default: DIR/.terraform/providers]
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Option<PathBuf>,
    /// How long a provider may take to start
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    pub timeout: Duration,
    #[command(flatten)]
    pub network: Network,
    /// Set when this process has been started again in a network namespace
    #[arg(long, hide = true)]
    pub isolated: bool,
}

/// A real binary to compare with.
#[derive(Args)]
pub struct Against {
    /// Hold this `terraform` or `tofu` to its promises, and compare with it; `fuzz` takes several
    #[arg(long, value_name = "BIN")]
    pub against: Vec<PathBuf>,
    /// The only place from which the binary takes providers
    #[arg(long, value_name = "DIR", requires = "against")]
    pub plugin_dir: Option<PathBuf>,
    /// A command of the binary that takes longer than this has hung
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    /// Give the binary this variable; with no value, your own is passed on
    #[arg(long, value_name = "NAME[=VALUE]", requires = "against")]
    pub env: Vec<String>,
    /// The binary's known faults, which do not fail the run and are not shrunk
    #[arg(long, value_name = "FILE", requires = "against")]
    pub baseline: Option<PathBuf>,
    /// Add the new faults to the baseline file
    #[arg(long, requires = "baseline")]
    pub write_baseline: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Only {
    /// Hunt for the binary's own faults
    Planner,
    /// Compare the simulator with the binary
    Simulator,
}

#[derive(Args)]
pub struct Fuzz {
    /// How many cases, over all shards [default: 5000, or 100 with --against]
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub cases: Option<u64>,
    /// Run for this long, such as `60s` or `10m`
    #[arg(long, value_parser = duration)]
    pub time: Option<Duration>,
    /// Decides every case
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Run only the Kth of N parts
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// With --against, use every case to judge one of the two
    #[arg(long, value_enum, requires = "against")]
    pub only: Option<Only>,
    /// Write every generated case as a folder in DIR
    #[arg(long, value_name = "DIR")]
    pub emit: Option<PathBuf>,
    /// Write the shrunk cases in DIR [default with --against: tfchurn-cases]
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: SuiteFormat,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub against: Against,
}

#[derive(Args)]
pub struct Replay {
    /// Cases, or folders of cases [default: the built-in corpus]
    pub dirs: Vec<PathBuf>,
    /// Write the binary's plans into each case's `recorded`
    #[arg(long, requires = "against", requires = "dirs")]
    pub record: bool,
    #[arg(long, value_enum, default_value = "text")]
    pub format: SuiteFormat,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub against: Against,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    Junit,
    Github,
    Gitlab,
    Markdown,
    Html,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PlanFormat {
    Text,
    Json,
    Html,
    Dot,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SuiteFormat {
    Text,
    Json,
    Junit,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum WhyFormat {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Threshold {
    Error,
    Warning,
    Never,
}

fn semantics(list: &str) -> Result<SemanticsList, UnknownSemantics> {
    Named::parse_list(list).map(SemanticsList)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    let written = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    seconds.or_else(written).ok_or("expected a time such as `90s` or `10m`")
}

/// Terraform's users write `-var` and `-var-file` with one dash.
pub fn with_terraform_flags(
    arguments: impl Iterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    arguments.map(|argument| match argument.to_str().and_then(|it| it.split('=').next()) {
        Some("-var" | "-var-file") => [OsString::from("-"), argument].into_iter().collect(),
        _ => argument,
    })
}

/// `-var` and `-var-file` in the order in which they were given.
pub fn variable_sources(matches: &clap::ArgMatches) -> Result<Vec<VariableSource>, String> {
    let positions = |id| matches.indices_of(id).into_iter().flatten();
    let mut given = Vec::new();
    for (at, setting) in
        positions("_var").zip(matches.get_many::<String>("_var").into_iter().flatten())
    {
        let (name, text) = setting.split_once('=').ok_or("`-var` takes NAME=VALUE")?;
        given.push((
            at,
            VariableSource::Flag {
                name: name.trim().into(),
                text: text.into(),
                privacy: Privacy::Uncommitted,
            },
        ));
    }
    let files = matches.get_many::<PathBuf>("_var_file").into_iter().flatten().cloned();
    given.extend(positions("_var_file").zip(files.map(VariableSource::File)));
    given.sort_by_key(|(at, _)| *at);
    Ok(given.into_iter().map(|(_, source)| source).collect())
}
