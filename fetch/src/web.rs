//! Fetches sources that are plain URLs: an archive, or a page that names another source.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use sha2::Digest;
use url::Url;

use crate::address::PackageAddress;
use crate::error::{FetchError, Result};
use crate::http::{Authorization, Client};
use crate::settings::ProcessVariables;
use crate::{archive, limits};

fn query_parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|it| it.0 == name).map(|it| it.1.into())
}

pub(crate) fn is_archive(url: &Url) -> bool {
    let by_name = || archive::EXTENSIONS.iter().any(|it| url.path().ends_with(it));
    query_parameter(url, "archive").map_or_else(by_name, |it| it != "false")
}

/// Returns `client` with the password that the user's `.netrc` has for the host of `url`.
pub(crate) fn with_netrc<'a>(
    client: &Client<'a>,
    url: &Url,
    variables: &ProcessVariables,
) -> Client<'a> {
    let file = variables.path("NETRC").or_else(|| Some(variables.path("HOME")?.join(".netrc")));
    let netrc =
        file.and_then(|it| netrc::Netrc::from_file(&it).ok()).filter(|_| url.username().is_empty());
    let account = netrc
        .as_ref()
        .and_then(|it| it.hosts.get(url.authority()).or(it.hosts.get(url.host_str()?)));
    // Untrusted code could write `http://` before a host to make the password travel unencrypted.
    let is_secure = url.scheme() == "https"
        || url.host_str().is_some_and(|it| matches!(it, "localhost" | "127.0.0.1"));
    let basic = account
        .filter(|_| is_secure)
        .map(|it| BASE64_STANDARD.encode(format!("{}:{}", it.login, it.password)));
    Client {
        authorization: basic
            .map(|it| Authorization { origin: url.origin(), header: format!("Basic {it}") }),
        ..client.clone()
    }
}

/// Requests the page at `url`, and returns the module source that it points to in an
/// `X-Terraform-Get` header or a `terraform-get` meta tag.
pub(crate) fn follow(url: &Url, client: &Client) -> Result<(PackageAddress, PathBuf)> {
    static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (name, content) =
            (r#"name\s*=\s*["']terraform-get["']"#, r#"content\s*=\s*["']([^"']+)["']"#);
        Regex::new(&format!(r"(?i)<meta\s+(?:{name}\s+{content}|{content}\s+{name})")).ok()
    });
    let mut request_url = url.clone();
    request_url.query_pairs_mut().append_pair("terraform-get", "1");
    let mut response = client.get(&request_url)?.successful()?;
    let page = String::from_utf8_lossy(&response.bytes()?).into_owned();
    let in_page = || Some(TAG.as_ref()?.captures(&page)?.extract::<1>().1[0].replace("&amp;", "&"));
    let source = response.header("x-terraform-get").map(String::from).or_else(in_page);
    PackageAddress::parse_location(&source.ok_or(FetchError::NoLocation)?, &response.url)
}

/// Saves the archive in `folder`, and returns the file with a hash of its content.
pub(crate) fn download(url: &Url, client: &Client, folder: &Path) -> Result<(File, String)> {
    // The `archive` and `checksum` parameters are instructions for the downloader, so they are not sent.
    // The rest of the query is sent exactly as written, because the URL may be signed.
    let (mut request_url, is_downloader_option) =
        (url.clone(), |it: &&str| it.starts_with("archive=") || it.starts_with("checksum="));
    let query = Vec::from_iter(
        url.query().unwrap_or_default().split('&').filter(|it| !is_downloader_option(it)),
    )
    .join("&");
    request_url.set_query(Some(&*query).filter(|it| !it.is_empty()));
    let path = folder.join("archive");
    client
        .download(&request_url)?
        .successful()?
        .save(&mut File::create(&path)?, limits::PACKAGE_BYTES)?;
    let bytes = std::fs::read(&path)?;
    match query_parameter(url, "checksum").is_none_or(|it| has_checksum(&bytes, &it)) {
        true => Ok((File::open(path)?, hex::encode(sha2::Sha256::digest(&bytes)))),
        false => Err(FetchError::Checksum),
    }
}

/// `checksum` looks like `sha256:9f86…`. The algorithm is inferred from the length of the digest.
fn has_checksum(bytes: &[u8], checksum: &str) -> bool {
    let wanted = hex::decode(checksum.rsplit(':').next().unwrap_or(checksum)).unwrap_or_default();
    match wanted.len() {
        16 => md5::Md5::digest(bytes)[..] == wanted,
        20 => sha1::Sha1::digest(bytes)[..] == wanted,
        32 => sha2::Sha256::digest(bytes)[..] == wanted,
        _ => sha2::Sha512::digest(bytes)[..] == wanted,
    }
}
