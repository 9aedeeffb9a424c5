//! The model of a generated repository, which knows the instances that each deployment creates.

use std::collections::BTreeMap;

use crate::dice::Dice;

pub const ENVIRONMENTS: [&str; 2] = ["dev", "prod"];

/// How a root's environment is selected, and where its values are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// It has one deployment.
    Single,
    /// A variables file for each environment. The pattern is its path relative to the root.
    Files(&'static str),
    /// A variables file for each environment, declared in `.tfchurn.hcl`.
    Declared,
    Workspaces,
    /// A pipeline passes `-var`, and the variable may have a default.
    Flag {
        has_default: bool,
    },
    Units,
    /// One unit, which selects the environment with `get_env`.
    UnitByEnvironment,
}

/// Where a value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Literal,
    Local,
    SharedFile,
    Template,
    SharedModule,
    /// The value depends on the `ref` of a module that is not installed.
    RemoteVersion,
    /// This origin and the following ones have a value for each environment.
    Table,
    Lookup,
    Conditional,
    ComputedPath,
    Listing,
    Variable,
    Dependency,
}

/// How a value gets from its origin to the resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Direct,
    Upper,
    /// It is joined to a variable that only the pipeline sets.
    WithToken,
    IntoModule,
    IntoMissingModule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Forces,
    Key,
    InPlace,
    /// It forces replacement of an instance that only `prod` has.
    OnlyInProd,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub id: usize,
    pub origin: Origin,
    pub way: Way,
    pub usage: Use,
    /// For each environment.
    pub values: [&'static str; 2],
}

#[derive(Clone, Debug)]
pub struct Root {
    pub layout: Layout,
    pub resources: Vec<Resource>,
}

#[derive(Clone, Debug)]
pub struct Repository {
    pub roots: Vec<Root>,
    pub readme: &'static str,
}

const FILES: [&str; 7] = [
    "envs/ENV.tfvars",
    "ENV.tfvars",
    "ENV/terraform.tfvars",
    "deploy/ENV.tfvars",
    "envs/ENV/us/app.tfvars",
    "../../config/ENV/ROOT.tfvars",
    "../../rollout/ROOT/ENV.tfvars",
];

impl Layout {
    pub fn environments(self) -> &'static [&'static str] {
        if self == Layout::Single { &ENVIRONMENTS[..1] } else { &ENVIRONMENTS }
    }

    fn origins(self) -> Vec<Origin> {
        use Origin::*;
        let mut all = vec![
            Literal,
            Local,
            SharedFile,
            Template,
            SharedModule,
            Table,
            Lookup,
            Conditional,
            ComputedPath,
            Listing,
        ];
        match self {
            Layout::Single | Layout::Files(_) | Layout::Declared => all.extend([Variable; 4]),
            Layout::Units => all.extend([Variable, Variable, Variable, Dependency, Dependency]),
            _ => {}
        }
        all
    }
}

impl Origin {
    pub fn is_by_environment(self) -> bool {
        use Origin::*;
        matches!(
            self,
            Table | Lookup | Conditional | ComputedPath | Listing | Variable | Dependency
        )
    }
}

impl Repository {
    pub fn new(dice: &Dice) -> Repository {
        let (has_missing, mut ids) = (dice.one_in(4), 0..);
        let mut root = || {
            let (files, flag) =
                (Layout::Files(dice.pick(&FILES)), Layout::Flag { has_default: dice.one_in(2) });
            let layout = dice.pick(&[
                Layout::Single,
                files,
                files,
                Layout::Declared,
                Layout::Workspaces,
                flag,
                Layout::Units,
                Layout::UnitByEnvironment,
            ]);
            let resource = |id| {
                let origin = if has_missing && dice.one_in(6) {
                    Origin::RemoteVersion
                } else {
                    dice.pick(&layout.origins())
                };
                let ways = [
                    Way::Direct,
                    Way::Direct,
                    Way::Upper,
                    Way::WithToken,
                    Way::IntoModule,
                    Way::IntoMissingModule,
                ];
                let way = dice.pick(&ways[..ways.len() - usize::from(!has_missing)]);
                let usage =
                    dice.pick(&[Use::Forces, Use::Forces, Use::Key, Use::InPlace, Use::OnlyInProd]);
                let is_plain =
                    matches!(way, Way::Direct | Way::Upper) && origin != Origin::RemoteVersion;
                let usage = if is_plain || (way == Way::WithToken && usage != Use::Key) {
                    usage
                } else {
                    Use::Forces
                };
                Resource {
                    id,
                    origin,
                    way,
                    usage,
                    values: [
                        "ash",
                        if origin.is_by_environment() { dice.pick(&["ash", "elm"]) } else { "ash" },
                    ],
                }
            };
            Root { resources: ids.by_ref().take(1 + dice.below(3)).map(resource).collect(), layout }
        };
        Repository { roots: (0..1 + dice.below(3)).map(|_| root()).collect(), readme: "Hello." }
    }

    /// Changes one value or resource, in whichever file holds it.
    pub fn changed(&self, dice: &Dice) -> Repository {
        let mut new = self.clone();
        let root = &mut new.roots[dice.below(self.roots.len())];
        let (at, layout) = (dice.below(root.resources.len()), root.layout);
        let resource = &mut root.resources[at];
        match dice.below(12) {
            0 => new.readme = "Goodbye.",
            1 => drop(root.resources.remove(at)),
            // A value that is the same in every environment can have any origin.
            2 | 3 if resource.origin != Origin::RemoteVersion => {
                resource.origin = dice.pick(&layout.origins());
                resource.values[1] =
                    resource.values[usize::from(resource.origin.is_by_environment())];
            }
            _ if resource.origin.is_by_environment() => resource.values[dice.below(2)] = "oak",
            _ => resource.values = ["oak"; 2],
        }
        new
    }

    pub fn has_missing_module(&self) -> bool {
        self.roots
            .iter()
            .flat_map(|it| &it.resources)
            .any(|it| it.way == Way::IntoMissingModule || it.origin == Origin::RemoteVersion)
    }

    /// By root, environment and address: the value that forces replacement.
    fn instances(&self) -> BTreeMap<(usize, &'static str, String), &'static str> {
        let mut all = BTreeMap::new();
        for (at, root) in self.roots.iter().enumerate() {
            for (resource, (side, environment)) in root.resources.iter().flat_map(|resource| {
                root.layout.environments().iter().enumerate().map(move |it| (resource, it))
            }) {
                let (name, value) =
                    (format!("terraform_data.r{}", resource.id), resource.values[side]);
                let key =
                    if resource.way == Way::Upper { value.to_uppercase() } else { value.into() };
                let (address, forcing) = match (resource.way, resource.usage) {
                    (Way::IntoModule | Way::IntoMissingModule, _) => {
                        (format!("module.r{}.terraform_data.it", resource.id), value)
                    }
                    (_, Use::Key) => (format!("{name}[\"{key}\"]"), ""),
                    (_, Use::InPlace) => (name, ""),
                    (_, Use::OnlyInProd) if side == 0 => continue,
                    (_, Use::OnlyInProd) => (name + "[0]", value),
                    (_, Use::Forces) => (name, value),
                };
                all.insert((at, *environment, address), forcing);
            }
        }
        all
    }

    /// The instances that the change to `new` destroys, if every value is known.
    pub fn destroyed_by(&self, new: &Repository) -> Vec<(usize, &'static str, String)> {
        let after = new.instances();
        self.instances()
            .into_iter()
            .filter(|(place, it)| after.get(place) != Some(it))
            .map(|it| it.0)
            .collect()
    }
}
