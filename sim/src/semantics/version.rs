//! Version numbers, and version constraints for Terraform, providers and modules.

use std::fmt;

/// A major, a minor and a patch number. Any prerelease or build suffix is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Parses a version, and also returns how many of its three numbers were written. The rest are
    /// zero.
    pub(super) fn parse(text: &str) -> Option<(Version, usize)> {
        let core = text.trim().trim_start_matches('v').split(['-', '+']).next()?;
        let numbers: Vec<u32> = core.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
        let number = |at: usize| numbers.get(at).copied().unwrap_or(0);
        (numbers.len() <= 3).then(|| (Version(number(0), number(1), number(2)), numbers.len()))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Version, String> {
        Version::parse(&text).map(|it| it.0).ok_or_else(|| format!("`{text}` is not a version"))
    }
}

impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// The set of versions that one or more constraints allow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    /// The inclusive lower bound.
    lower_bound: Version,
    /// The exclusive upper bound.
    upper_bound: Version,
    except: Vec<Version>,
}

impl Default for Requirement {
    fn default() -> Requirement {
        Requirement {
            lower_bound: Version(0, 0, 0),
            upper_bound: Version(u32::MAX, 0, 0),
            except: Vec::new(),
        }
    }
}

impl Requirement {
    /// Adds constraints such as `>= 1.3, != 1.4.0`. Returns `None` if they are malformed.
    pub fn narrow(&mut self, constraints: &str) -> Option<()> {
        self.narrow_as(constraints, false)
    }

    /// Like [`Requirement::narrow`] for a provider, where `~> 4` allows only major version 4.
    pub fn narrow_provider(&mut self, constraints: &str) -> Option<()> {
        self.narrow_as(constraints, true)
    }

    fn narrow_as(&mut self, constraints: &str, keeps_major: bool) -> Option<()> {
        for constraint in constraints.split(',').map(str::trim) {
            let version = constraint.trim_start_matches(['<', '>', '=', '!', '~']);
            let operator = &constraint[..constraint.len() - version.len()];
            let (version @ Version(major, minor, patch), written) = Version::parse(version)?;
            let next = Version(major, minor, patch.checked_add(1)?);
            // A prerelease comes just before its release.
            let operator = match operator {
                ">" if constraint.contains('-') => ">=",
                "<=" if constraint.contains('-') => "<",
                "!=" if constraint.contains('-') => continue,
                _ => operator,
            };
            let (lower_bound, upper_bound) = match (operator, written) {
                ("" | "=", _) => (version, next),
                (">=", _) => (version, self.upper_bound),
                ("~>", 1) if !keeps_major => (version, self.upper_bound),
                (">", _) => (next, self.upper_bound),
                ("<", _) => (self.lower_bound, version),
                ("<=", _) => (self.lower_bound, next),
                ("~>", 1 | 2) => (version, Version(major.checked_add(1)?, 0, 0)),
                ("~>", _) => (version, Version(major, minor.checked_add(1)?, 0)),
                ("!=", _) => {
                    self.except.push(version);
                    continue;
                }
                _ => return None,
            };
            (self.lower_bound, self.upper_bound) =
                (self.lower_bound.max(lower_bound), self.upper_bound.min(upper_bound));
        }
        Some(())
    }

    /// Whether `version` meets every constraint.
    pub fn admits(&self, version: Version) -> bool {
        (self.lower_bound..self.upper_bound).contains(&version) && !self.except.contains(&version)
    }

    /// Returns the version, if the bounds allow exactly one.
    pub fn only(&self) -> Option<Version> {
        let Version(major, minor, patch) = self.lower_bound;
        (self.upper_bound == Version(major, minor, patch.checked_add(1)?))
            .then_some(self.lower_bound)
    }

    /// Returns the highest major version that is allowed, if there is an upper bound.
    pub fn newest_major(&self) -> Option<u32> {
        match self.upper_bound {
            Version(u32::MAX, ..) => None,
            Version(major, 0, 0) => major.checked_sub(1),
            Version(major, ..) => Some(major),
        }
    }

    /// Whether some version meets both requirements.
    pub fn overlaps(&self, other: &Requirement) -> bool {
        self.admits_any(other.lower_bound, other.upper_bound)
    }

    /// Whether both requirements have the same upper bound and exclusions, so that they select the
    /// same newest version.
    pub fn has_same_newest(&self, other: &Requirement) -> bool {
        (self.upper_bound, &self.except) == (other.upper_bound, &other.except)
    }

    /// Returns how far `version` is from the nearest allowed version. Only the first number that
    /// differs counts, and the others are zero.
    pub fn distance(&self, version: Version) -> Version {
        let nearest = match self.upper_bound {
            upper_bound if version < upper_bound => version.max(self.lower_bound),
            Version(major, 0, 0) => Version(major.saturating_sub(1), u32::MAX, 0),
            Version(major, minor, 0) => Version(major, minor - 1, u32::MAX),
            Version(major, minor, patch) => Version(major, minor, patch - 1),
        };
        match (nearest.0.abs_diff(version.0), nearest.1.abs_diff(version.1)) {
            (0, 0) => Version(0, 0, nearest.2.abs_diff(version.2)),
            (0, minor) => Version(0, minor, 0),
            (major, _) => Version(major, 0, 0),
        }
    }

    /// Whether `constraints` exclude `version`. If either cannot be parsed, the answer is false.
    pub fn excludes(constraints: &str, version: &str) -> bool {
        let mut requirement = Requirement::default();
        let version = requirement.narrow(constraints).and(Version::parse(version));
        version.is_some_and(|it| !requirement.admits(it.0))
    }

    /// Like [`Requirement::excludes`] for a module's version. A prerelease is allowed only by a
    /// constraint that names it exactly, and Terraform accepts no space after the `=` of that
    /// constraint.
    pub fn excludes_module(constraints: &str, version: &str) -> bool {
        let exact = constraints.trim_end().trim_start_matches(['=', 'v']);
        let is_prerelease = |it: &str| it.split('+').next().is_some_and(|it| it.contains('-'));
        match is_prerelease(version)
            || (exact.starts_with(char::is_numeric) && is_prerelease(exact))
        {
            true => exact != version.trim_start_matches('v'),
            false => Requirement::excludes(constraints, version),
        }
    }

    /// Returns the version of a module that Terraform installs: the highest of `versions` that is
    /// allowed.
    pub fn choose<'v>(constraints: Option<&str>, versions: &'v [String]) -> Option<&'v String> {
        let constraints = constraints.filter(|it| !it.trim().is_empty()).unwrap_or(">= 0");
        Requirement::default().narrow(constraints)?;
        let admitted = versions.iter().filter(|it| !Requirement::excludes_module(constraints, it));
        admitted.filter_map(|it| Some((Version::parse(it)?.0, it))).max().map(|it| it.1)
    }

    /// Whether some version from `first` up to, but not including, `upper_bound` is admitted.
    pub(super) fn admits_any(&self, first: Version, upper_bound: Version) -> bool {
        let mut candidate = self.lower_bound.max(first);
        while self.except.contains(&candidate) {
            candidate.2 += 1;
        }
        candidate < self.upper_bound.min(upper_bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_admit_what_terraform_does() {
        for (constraints, version, admitted) in [
            ("~> 1.5", Version(1, 15, 5), true),
            ("~> 1.5.0", Version(1, 15, 5), false),
            ("~> 1.5.0", Version(1, 5, 7), true),
            (">= 0.12, < 0.14", Version(0, 14, 0), false),
            (">= 1.0, != 1.4.0", Version(1, 4, 0), false),
            ("1.5.7", Version(1, 5, 7), true),
            ("> 1.5.7", Version(1, 5, 7), false),
            ("<=v1.3", Version(1, 3, 0), true),
        ] {
            let mut requirement = Requirement::default();
            requirement.narrow(constraints).unwrap();
            let next = Version(version.0, version.1, version.2 + 1);
            assert_eq!(requirement.admits_any(version, next), admitted, "{constraints}");
        }
        assert_eq!(Requirement::default().narrow("=> 1"), None);
    }
}
