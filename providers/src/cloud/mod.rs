//! The test cloud: a provider that runs inside this process, and that a real planner attaches to.
//!
//! Its objects exist only in memory. It records each call that changes an object, and on request
//! it makes calls fail and objects drift or vanish.

mod messages;
mod planning;
mod provider;
mod schema;
mod server;
mod world;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
pub use world::{CloudCall, CloudOperation, CloudState};

/// The provider's name, with which each of its types starts.
pub const PROVIDER: &str = "testcloud";
/// The prefix of every error that the test cloud reports.
pub const REFUSAL: &str = "the test cloud refuses";
/// The prefix of every sensitive value in the test cloud, so that a leak can be detected.
pub const SECRET: &str = "test-secret";

/// The name of the sensitive attribute, in each type that has one.
pub const SENSITIVE_ATTRIBUTE: &str = "token";

/// A running test cloud. It stops serving when this is dropped.
pub struct TestCloud {
    world: SharedState,
    _server: server::Server,
}

#[derive(Clone, Default)]
struct SharedState(Arc<Mutex<CloudState>>);

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, CloudState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TestCloud {
    /// Serves on a new Unix socket at `socket`.
    pub fn start(socket: &Path) -> io::Result<TestCloud> {
        let world = SharedState::default();
        Ok(TestCloud { _server: server::Server::start(socket, world.clone())?, world })
    }

    pub fn world(&self) -> MutexGuard<'_, CloudState> {
        self.world.lock()
    }

    /// The value of `TF_REATTACH_PROVIDERS` for a planner that finds the socket at `socket`. The
    /// name has no host, since Terraform and OpenTofu each fill in their own.
    pub fn reattachment(socket: &str) -> String {
        let address = json!({ "Network": "unix", "String": socket });
        let provider = json!({
            "Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true, "Addr": address
        });
        json!({ format!("hashicorp/{PROVIDER}"): provider }).to_string()
    }
}
