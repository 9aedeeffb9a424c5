//! The test cloud: a provider that runs inside this process, and that a real planner attaches to.
//!
//! Its objects exist only in memory. It records each call that changes one, and it fails, drifts
//! and loses objects when it is told to.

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
pub use world::{Call, Operation, World};

/// The provider's name, with which each of its types starts.
pub const PROVIDER: &str = "testcloud";
/// Each refusal of the cloud starts with this.
pub const REFUSAL: &str = "the test cloud refuses";
/// Each sensitive value of the cloud starts with this, so that a leak can be told.
pub const SECRET: &str = "test-secret";

/// The attribute that holds such a value, in each type that has one.
pub const SENSITIVE_ATTRIBUTE: &str = "token";

/// It stops serving when this is dropped.
pub struct TestCloud {
    world: Shared,
    _server: server::Server,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TestCloud {
    /// Serves on a new Unix socket at `socket`.
    pub fn start(socket: &Path) -> io::Result<TestCloud> {
        let world = Shared::default();
        Ok(TestCloud { _server: server::Server::start(socket, world.clone())?, world })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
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
