//! A mock HTTP server on loopback, and a test user whose registry and git hosts are on this machine.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tempfile::TempDir;

use crate::{Run, command, finish, folder, git, write};

pub const HOST: &str = "modules.example.com";

/// The status, any headers with their line ends, and the body.
type Response = (u16, String, Vec<u8>);
/// A path, with the request's `Authorization` header.
type Request = (String, Option<String>);

#[derive(Clone)]
pub struct Server {
    pub address: String,
    routes: Arc<Mutex<BTreeMap<String, Response>>>,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = Server { address, routes: Arc::default(), log: Arc::default() };
        let handler = server.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|it| handler.answer(it)));
        server
    }

    fn answer(&self, mut stream: std::net::TcpStream) {
        let lines = Vec::from_iter(
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()),
        );
        let Some(path) = lines.first().and_then(|it| it.split([' ', '?']).nth(1)) else { return };
        let header = lines
            .iter()
            .filter_map(|it| it.split_once(": "))
            .find(|it| it.0.eq_ignore_ascii_case("authorization"));
        self.log.lock().unwrap().push((path.into(), header.map(|it| it.1.into())));
        let (status, headers, body) = self.routes.lock().unwrap().get(path).cloned().unwrap_or((
            404,
            String::new(),
            Vec::new(),
        ));
        let head = format!(
            "HTTP/1.1 {status} Mock\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
            body.len()
        );
        _ = stream.write_all(
            &[head.as_bytes(), if lines[0].starts_with("HEAD") { &[] } else { &body }].concat(),
        );
    }

    pub fn route(&self, path: &str, status: u16, header: &str, body: impl Into<Vec<u8>>) {
        let headers = if header.is_empty() { String::new() } else { format!("{header}\r\n") };
        self.routes.lock().unwrap().insert(path.into(), (status, headers, body.into()));
    }

    /// Lists `module` in the registry, with each version at its location.
    pub fn publish(&self, module: &str, versions: &[(&str, String)]) {
        let listed = Vec::from_iter(versions.iter().map(|it| json!({ "version": it.0 })));
        let body = json!({ "modules": [{ "versions": listed }] }).to_string();
        self.route(&format!("/v1/{module}/versions"), 200, "Content-Type: application/json", body);
        for (version, location) in versions {
            self.route(
                &format!("/v1/{module}/{version}/download"),
                204,
                &format!("X-Terraform-Get: {location}"),
                "",
            );
        }
    }

    /// Like `publish`, and also serves each version's code as an archive.
    pub fn publish_code(&self, module: &str, versions: &[(&str, &str)]) {
        let located = versions.iter().map(|(version, code)| {
            let path = format!("/files/{module}/{version}.tar.gz");
            self.route(&path, 200, "", tar_gz(&[("main.tf", code)]));
            (*version, path)
        });
        self.publish(module, &Vec::from_iter(located));
    }

    /// The requests received since the last call.
    pub fn requests(&self) -> Vec<(String, Option<String>)> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

/// A text that starts with `-> ` makes a symlink. Names are not validated, so tests can use bad ones.
pub fn tar_gz(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, text) in files {
        let (mut header, target) = (tar::Header::new_gnu(), text.strip_prefix("-> "));
        let content = if target.is_some() { "" } else { text };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(if target.is_some() {
            tar::EntryType::Symlink
        } else {
            tar::EntryType::Regular
        });
        target.iter().for_each(|it| header.set_link_name(it).unwrap());
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn zip(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub struct User {
    pub home: TempDir,
    pub server: Server,
}

impl User {
    pub fn new() -> User {
        let (home, server) = (folder(&[]), Server::start());
        let hosts =
            ["https://git.example.com/", "ssh://git@git.example.com/", "https://github.com/"];
        let rewrites = String::from_iter(hosts.map(|it| format!("insteadOf = {it}\n")));
        let git_settings = format!("[url \"file://{}/git/\"]\n{rewrites}", home.path().display());
        let host = format!(
            "host \"{HOST}\" {{\n  services = {{ \"modules.v1\" = \"{0}/v1/\", \"providers.v1\" = \"{0}/v1/\" }}\n}}\n",
            server.address
        );
        write(&home, &[(".gitconfig", &git_settings), (".terraformrc", &host)]);
        User { home, server }
    }

    /// Commits `files` to a repository on the git host, tags the commit, and returns its id.
    pub fn release(&self, name: &str, tag: &str, files: &[(&str, &str)]) -> String {
        let top = self.home.path().join(format!("git/{name}.git"));
        write(&top, files);
        ["init -q -b main", "add -A", "commit -qm release", &format!("tag -a -m {tag} {tag}")]
            .iter()
            .for_each(|it| drop(git(&top, it)));
        git(&top, "rev-parse HEAD").trim().into()
    }

    pub fn prepare<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
            .env("HOME", self.home.path())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("CHECKPOINT_DISABLE", "1")
    }

    pub fn run(&self, folder: impl AsRef<Path>, line: &str) -> Run {
        finish(self.prepare(&mut command(folder.as_ref(), line)))
    }

    pub fn cache(&self) -> PathBuf {
        self.home.path().join(".cache/tfchurn")
    }
}
