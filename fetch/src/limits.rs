//! Limits on the size and the time that one source, and one run, may take.

use std::time::Duration;

use tfchurn_sim::limits::Limit;

pub const PACKAGE_BYTES: Limit =
    Limit { unit: "bytes in a package, packed or unpacked", most: 256 << 20 };
pub const PACKAGE_FILES: Limit = Limit { unit: "files in a package", most: 100_000 };
pub const ANSWER_BYTES: Limit = Limit { unit: "bytes in a registry's answer", most: 16 << 20 };
pub const HOPS: Limit = Limit { unit: "redirects", most: 10 };
pub const SUBMODULES: Limit = Limit { unit: "submodules in a package", most: 32 };
pub const RUN_SOURCES: Limit = Limit { unit: "sources in one run", most: 1_000 };
pub const RUN_BYTES: Limit = Limit { unit: "bytes unpacked in one run", most: 4_000_000_000 };

pub const PROVIDER_BYTES: Limit =
    Limit { unit: "bytes in a provider, packed or unpacked", most: 2_000_000_000 };

pub const ALL: [Limit; 8] = [
    PACKAGE_BYTES,
    PROVIDER_BYTES,
    PACKAGE_FILES,
    ANSWER_BYTES,
    HOPS,
    SUBMODULES,
    RUN_SOURCES,
    RUN_BYTES,
];

/// The time limit for one git command, or one download other than a provider's.
pub(crate) const TRANSFER_TIME: Duration = Duration::from_secs(120);
pub(crate) const PROVIDER_TIME: Duration = Duration::from_secs(600);
