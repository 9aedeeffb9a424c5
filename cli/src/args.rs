//! The commands and flags. clap turns the doc comments on variants and fields into `--help`.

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
use tfchurn_sim::semantics::{NamedSemantics, UnknownSemantics};
use tfchurn_sim::value::Privacy;

/// Finds the Terraform edits that replace more than they should.
///
/// Exit status: 0 if nothing was found, 1 on an error or if part of a change could not be
/// compared, 2 on findings.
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
    /// Try likely edits to a module's inputs, and report needless replacements and other problems
    Check(CheckArgs),
    /// Show what a change would create, update and destroy, compared with another revision
    Diff(DiffArgs),
    /// Simulate one edit on several Terraform releases, and show the plans side by side
    Plan(PlanArgs),
    /// Say for each replacement in a real saved plan whether it is needed
    Why(WhyArgs),
    /// Ask the installed providers which changes force replacement, and write that to .tfchurn/providers
    Learn(LearnArgs),
    /// Test the simulator, or a real Terraform binary, on randomly generated configurations
    Fuzz(FuzzArgs),
    /// Run saved test cases, and compare the results with their recorded plans and expected findings
    Replay(ReplayArgs),
    /// Explain a kind of finding, a quirk of a Terraform release, or the terms that tfchurn uses
    Explain {
        /// The topic, such as `stable-identity` or `glossary` [default: list the topics]
        name: Option<String>,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Run provider binaries for `diff --ask-providers`, which starts this command itself
    #[command(hide = true)]
    RunProviders(RunProvidersArgs),
}

/// The value of `--semantics`. clap would treat a bare `Vec` as a repeated flag.
#[derive(Clone)]
pub struct SemanticsList(pub Vec<NamedSemantics>);

#[derive(Args)]
pub struct Releases {
    /// The releases to simulate, separated by commas: versions such as `1.5` or `tofu-1.11.5`,
    /// `old` (0.9.4), `latest`, `fixed` (a planner without the known flaws) or `all`
    #[arg(long, value_name = "LIST", value_parser = semantics)]
    semantics: Option<SemanticsList>,
}

impl Releases {
    /// Empty if the flag is not given.
    pub fn list(&self) -> Vec<NamedSemantics> {
        self.semantics.clone().map(|list| list.0).unwrap_or_default()
    }

    /// The listed semantics, or `old`, `latest` and `fixed` if the flag is not given.
    pub fn or_defaults(&self) -> Vec<NamedSemantics> {
        self.semantics.clone().map_or_else(
            || vec![NamedSemantics::old(), NamedSemantics::latest(), NamedSemantics::fixed()],
            |list| list.0,
        )
    }
}

/// Extra inputs for loading a configuration.
#[derive(Args)]
pub struct Loading {
    /// Read more facts about resource types, such as which arguments force replacement, from a
    /// JSON file
    #[arg(long, value_name = "FILE")]
    pub facts: Vec<PathBuf>,
    /// The output of `terraform providers schema -json`, for providers that tfchurn does not know
    #[arg(long, value_name = "FILE")]
    pub provider_schema: Vec<PathBuf>,
    /// A folder of git clones that hold remote modules, or the code of test cases
    #[arg(long, value_name = "DIR")]
    pub checkouts: Option<PathBuf>,
}

#[derive(Args)]
pub struct Network {
    /// Download missing modules, Terragrunt sources, git submodules and any providers to be run.
    /// Later runs read them from the cache
    #[arg(long)]
    pub fetch: bool,
}

/// Declares `-var` and `-var-file`. Their order matters, so [`variable_sources`] reads them.
#[derive(Args)]
pub struct VarArgs {
    /// Set a root variable; `-var` works too
    #[arg(long = "var", value_name = "NAME=VALUE")]
    _var: Vec<String>,
    /// Read root variables from a file; `-var-file` works too
    #[arg(long = "var-file", value_name = "FILE")]
    _var_file: Vec<PathBuf>,
}

#[derive(Args)]
pub struct InputArgs {
    #[command(flatten)]
    values: VarArgs,
    /// Start from a state file, or from `terraform show -json` of one
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Print where the time went, to standard error
    #[arg(long)]
    pub profile: bool,
}

/// What `check` and `diff` have in common.
#[derive(Args)]
pub struct ReportArgs {
    /// The root module
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Check every root module and example under DIR
    #[arg(long, short, conflicts_with = "state")]
    pub recursive: bool,
    /// Split those folders into N parts, and check only the Kth
    #[arg(long, value_name = "K/N", requires = "recursive", conflicts_with_all = ["write_baseline", "fix"])]
    pub shard: Option<Shard>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: CheckFormat,
    /// Write the report as JSON to this file too
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    pub write_json: Option<PathBuf>,
    /// The lowest severity that gives exit status 2 [default: error]
    #[arg(long, value_enum)]
    pub fail_on: Option<Threshold>,
    /// Report only the findings that this file does not list
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write all findings to the baseline file, and exit 0
    #[arg(long)]
    pub write_baseline: bool,
    /// Rewrite the code to fix findings, where that changes no existing instance
    #[arg(long, conflicts_with = "write_baseline")]
    pub fix: bool,
    /// Print the changes of `--fix` as a patch, and write nothing
    #[arg(long, requires = "fix", conflicts_with = "format")]
    pub dry_run: bool,
    /// Stop after this long, such as `60s`, and report what was not checked
    #[arg(long, value_parser = duration, default_value = "15m")]
    pub time: Duration,
    /// Also show notes, and the full details of each finding
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub variables: InputArgs,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub scope: ReportArgs,
    /// Show only the findings that are new since this revision or other copy of DIR
    #[arg(long, value_name = "REV|DIR", conflicts_with = "write_baseline")]
    pub base: Option<String>,
    /// Save each finding in DIR as a test case for `tfchurn replay`
    #[arg(long, value_name = "DIR", conflicts_with = "state")]
    pub save: Option<PathBuf>,
    /// Let `--fix` change a published module's instance keys, and write an upgrade note for its
    /// callers
    #[arg(long, requires = "fix")]
    pub breaking: bool,
    /// Assume that elements are added and removed only at the end of this input
    #[arg(long, value_name = "INPUT")]
    pub append_only: Vec<String>,
    /// Also simulate instances being deleted outside Terraform
    #[arg(long)]
    pub vanish: bool,
    /// After the single edits, try random sequences of edits, up to about N scenarios per folder
    #[arg(long, value_name = "N", default_value_t = USUAL_SCENARIOS)]
    pub scenarios: usize,
    /// The seed for the random sequences of edits
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct DiffArgs {
    /// The deployed code: a revision, or another copy of DIR. For a branch, its merge base is used
    #[arg(long, value_name = "REV|DIR")]
    pub base: String,
    /// The revision to be deployed [default: the working tree]
    #[arg(long, value_name = "REV", conflicts_with = "fix")]
    pub head: Option<String>,
    /// Do not exit 1 when part of the change could not be compared
    #[arg(long)]
    pub allow_incomplete: bool,
    /// Accept the destruction of an instance, a resource or a whole module. Put `FOLDER:` or
    /// `ENVIRONMENT:` in front to accept it only there
    #[arg(long, value_name = "ADDRESS")]
    pub accept: Vec<Acceptance>,
    #[command(flatten)]
    pub asking: ProviderArgs,
    #[command(flatten)]
    pub scope: ReportArgs,
}

/// The flags for running real provider binaries in `diff`.
#[derive(Args)]
pub struct ProviderArgs {
    /// Run the real provider binaries to plan each changed instance, without cloud access
    #[arg(long)]
    pub ask_providers: bool,
    /// Look for the binaries in this mirror or plugin cache first
    #[arg(long, value_name = "DIR", requires = "ask_providers")]
    pub plugin_dir: Option<PathBuf>,
    /// Allow this provider, such as `hashicorp/aws`, to run even if the base does not use it
    #[arg(long, value_name = "SOURCE", requires = "ask_providers")]
    pub trust_provider: Vec<String>,
    /// How long a provider may take to start
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    pub provider_timeout: Duration,
}

#[derive(Args)]
pub struct RunProvidersArgs {
    #[arg(long, value_parser = duration)]
    pub timeout: Duration,
    /// Set when this process runs in a separate network namespace
    #[arg(long)]
    pub isolated: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    /// A root module. If no flag gives an edit, the steps in its case.json are planned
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
    /// Apply in a random order that the dependencies allow [default: an order that succeeds, if
    /// there is one]
    #[arg(long)]
    pub seed: Option<u64>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: PlanFormat,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub variables: InputArgs,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct WhyArgs {
    /// The output of `terraform show -json` for a saved plan, or `-` to read it from standard input
    pub plan: PathBuf,
    /// The root module in which the plan was made
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    pub format: WhyFormat,
    #[command(flatten)]
    pub values: VarArgs,
    #[command(flatten)]
    pub releases: Releases,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct LearnArgs {
    /// A root module in which `terraform init` has run. With --fetch, any root module
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Ask every installed provider about all its types, not only those that the code uses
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

/// The flags for testing a real `terraform` or `tofu` binary.
#[derive(Args)]
pub struct Against {
    /// Test this `terraform` or `tofu` binary for bugs, and compare the simulator with it. `fuzz`
    /// accepts several
    #[arg(long, value_name = "BIN")]
    pub against: Vec<PathBuf>,
    /// The only folder from which the binary may install providers
    #[arg(long, value_name = "DIR", requires = "against")]
    pub plugin_dir: Option<PathBuf>,
    /// Report a hang if one command of the binary takes longer than this
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    /// Set an environment variable for the binary. With no value, its current value is passed on
    #[arg(long, value_name = "NAME[=VALUE]", requires = "against")]
    pub env: Vec<String>,
    /// A file of the binary's known bugs, which do not fail the run and are not minimised
    #[arg(long, value_name = "FILE", requires = "against")]
    pub baseline: Option<PathBuf>,
    /// Add newly found bugs to the baseline file
    #[arg(long, requires = "baseline")]
    pub write_baseline: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Only {
    /// Look for bugs in the binary
    Planner,
    /// Compare the simulator with the binary
    Simulator,
}

#[derive(Args)]
pub struct FuzzArgs {
    /// How many test cases to generate, over all shards [default: 5000, or 100 with --against]
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub cases: Option<u64>,
    /// Run for this long, such as `60s` or `10m`
    #[arg(long, value_parser = duration)]
    pub time: Option<Duration>,
    /// The random seed. The same seed generates the same test cases
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Run only the Kth of N parts
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// With --against, test only the binary or only the simulator
    #[arg(long, value_enum, requires = "against")]
    pub only: Option<Only>,
    /// Write every generated test case as a folder in DIR
    #[arg(long, value_name = "DIR")]
    pub emit: Option<PathBuf>,
    /// Save the minimised failing cases in DIR [default with --against: tfchurn-cases]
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
pub struct ReplayArgs {
    /// Test cases, or folders that contain them [default: the built-in cases]
    pub dirs: Vec<PathBuf>,
    /// Record the binary's plans in each case's case.json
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

/// The output formats of `fuzz` and `replay`.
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
    NamedSemantics::parse_list(list).map(SemanticsList)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    let written = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    seconds.or_else(written).ok_or("expected a time such as `90s` or `10m`")
}

/// Adds a second dash to `-var` and `-var-file`, which Terraform users write with one.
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
