//! Downloads provider binaries with the provider registry protocol.
//!
//! An archive must match the checksum that the registry gives. If the lock file lists `zh:` checksums,
//! the archive must match one of those too.
//! The registry's signature is not checked. A cached package carries its archive's checksum, which the
//! caller compares with the lock file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use tfchurn_sim::provider::ProviderDependency;
use tfchurn_sim::semantics::Version;

use crate::address::{OPENTOFU_REGISTRY, TERRAFORM_REGISTRY, host_name};
use crate::cache::PackageCache;
use crate::error::{FetchError, Result};
use crate::getter::Getter;
use crate::limits;
use crate::registry::Service;

/// A file with this extension, beside each package's folder, holds the checksum of its archive.
const CHECKSUM_EXTENSION: &str = "checksum";
const BINARY_PREFIX: &str = "terraform-provider-";

/// One version of a provider in the cache.
pub struct ProviderPackage {
    pub version: Version,
    pub binary: PathBuf,
    /// The checksum of its archive, in the lock file's `zh:` form.
    pub checksum: String,
}

#[derive(Deserialize)]
struct ProviderVersions {
    versions: Vec<ProviderRelease>,
}

#[derive(Deserialize)]
struct ProviderRelease {
    version: String,
}

#[derive(Deserialize)]
struct ProviderDownload {
    download_url: String,
    shasum: String,
}

/// A provider's address, validated so that each part is safe to use in a path.
pub(crate) struct ProviderAddress<'a> {
    provider: &'a ProviderDependency,
    host: String,
    names: [&'a str; 2],
    /// Such as `linux_amd64`.
    platform: &'a str,
}

impl<'a> ProviderAddress<'a> {
    pub fn of(provider: &'a ProviderDependency, platform: &'a str) -> Result<ProviderAddress<'a>> {
        let malformed = || FetchError::Malformed("source");
        // If the source names no host, the lock file decides between Terraform's registry and
        // OpenTofu's, which serve different builds.
        let is_tofu =
            provider.locked_host.as_ref().map_or(provider.is_tofu, |it| it == OPENTOFU_REGISTRY);
        let default_host = if is_tofu { OPENTOFU_REGISTRY } else { TERRAFORM_REGISTRY };
        let host = host_name(provider.host.as_deref().unwrap_or(default_host))
            .filter(|it| !it.starts_with('.'))
            .ok_or_else(malformed)?;
        let is_name = |it: &&str| {
            !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
        };
        let names =
            provider.source.split_once('/').map(<[_; 2]>::from).filter(|it| it.iter().all(is_name));
        Ok(ProviderAddress { provider, host, names: names.ok_or_else(malformed)?, platform })
    }

    fn folder(&self, cache: &PackageCache) -> PathBuf {
        cache.providers().join(&self.host).join(&*self.provider.source)
    }

    fn package(&self, cache: &PackageCache, version: Version) -> Option<ProviderPackage> {
        let folder = self.folder(cache).join(version.to_string()).join(self.platform);
        let checksum = fs::read_to_string(folder.with_extension(CHECKSUM_EXTENSION)).ok()?;
        let is_program =
            |it: &fs::DirEntry| it.file_name().to_string_lossy().starts_with(BINARY_PREFIX);
        let binary =
            fs::read_dir(folder).ok()?.flatten().filter(is_program).map(|it| it.path()).min()?;
        Some(ProviderPackage { version, binary, checksum })
    }

    /// The newest cached version that the code allows.
    pub fn cached(&self, cache: &PackageCache) -> Option<ProviderPackage> {
        let names = fs::read_dir(self.folder(cache))
            .ok()?
            .flatten()
            .filter_map(|it| it.file_name().into_string().ok());
        let versions = names
            .filter_map(|it| Version::try_from(it).ok())
            .filter(|it| self.provider.versions.admits(*it));
        versions.filter_map(|it| self.package(cache, it)).max_by_key(|it| it.version)
    }

    pub fn fetch(&self, getter: &Getter) -> Result<ProviderPackage> {
        let ([namespace, name], cache) = (self.names, getter.cache);
        let (registry, client) =
            getter.registry(&self.host, Service::Providers, self.provider.is_tofu)?;
        let newest = || {
            let listed: ProviderVersions =
                registry.json(&[namespace, name, "versions"], &client, FetchError::NoProvider)?;
            let releases = listed.versions.into_iter().filter(|it| !it.version.contains('-'));
            let versions = releases.filter_map(|it| Version::try_from(it.version).ok());
            versions
                .filter(|it| self.provider.versions.admits(*it))
                .max()
                .ok_or(FetchError::NoProvider)
        };
        let version = self.provider.versions.only().map_or_else(newest, Ok)?;
        if let Some(cached) = self.package(cache, version) {
            return Ok(cached);
        }
        let (system, processor) = self.platform.split_once('_').unwrap_or_default();
        let path = [namespace, name, &version.to_string(), "download", system, processor];
        let ProviderDownload { download_url, shasum } =
            registry.json(&path, &client, FetchError::NoProvider)?;
        let url = registry.url(&path).join(&download_url).map_err(|_| FetchError::NoLocation)?;
        let scratch = cache.scratch()?;
        let mut archive = HashingWriter {
            file: File::create_new(scratch.path().join("archive"))?,
            hash: Sha256::new(),
        };
        client
            .download_for(&url, limits::PROVIDER_TIME)?
            .successful()?
            .save(&mut archive, limits::PROVIDER_BYTES)?;
        let digest = hex::encode(archive.hash.finalize());
        let checksum = format!("zh:{digest}");
        let locked_checksums =
            Vec::from_iter(self.provider.checksums.iter().filter(|it| it.starts_with("zh:")));
        if !digest.eq_ignore_ascii_case(&shasum) {
            return Err(FetchError::Checksum);
        } else if !locked_checksums.is_empty()
            && !locked_checksums.iter().any(|it| **it == checksum)
        {
            return Err(FetchError::NotLocked);
        }
        let (unpacked, version_folder) =
            (scratch.path().join("package"), self.folder(cache).join(version.to_string()));
        unpack(archive.file, &unpacked)?;
        fs::write(scratch.path().join(CHECKSUM_EXTENSION), checksum)?;
        fs::create_dir_all(&version_folder)?;
        // If another run got there first, its copy is the same.
        _ = fs::rename(unpacked, version_folder.join(self.platform));
        fs::rename(
            scratch.path().join(CHECKSUM_EXTENSION),
            version_folder.join(self.platform).with_extension(CHECKSUM_EXTENSION),
        )?;
        self.package(cache, version).ok_or(FetchError::BrokenArchive)
    }
}

struct HashingWriter {
    file: File,
    hash: Sha256,
}

impl Write for HashingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|count| self.hash.update(&bytes[..*count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Extracts only regular files, and makes only the provider's binary executable.
fn unpack(mut file: File, into: &Path) -> Result<()> {
    file.rewind()?;
    let mut archive =
        zip::ZipArchive::new(io::BufReader::new(file)).map_err(|_| FetchError::BrokenArchive)?;
    limits::PACKAGE_FILES.check(archive.len())?;
    let mut bytes = 0;
    for at in 0..archive.len() {
        let entry = archive.by_index(at).map_err(|_| FetchError::BrokenArchive)?;
        let name = entry.enclosed_name().ok_or(FetchError::Escapes)?;
        if entry.is_file() {
            let (path, mut options) = (into.join(&name), File::options());
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(
                &mut options,
                if name.to_string_lossy().starts_with(BINARY_PREFIX) { 0o755 } else { 0o644 },
            );
            let remaining = limits::PROVIDER_BYTES.most - bytes + 1;
            bytes += io::copy(
                &mut entry.take(remaining as u64),
                &mut options.write(true).create_new(true).open(path)?,
            )? as usize;
            limits::PROVIDER_BYTES.check(bytes)?;
        }
    }
    Ok(())
}
