//! A provider that is set up with dummies, and started again whenever it breaks down.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use prost::Message;
use tempfile::TempDir;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::connection::{Breakdown, Connection, Method};

use super::dummies;
use super::installed::Installed;

use super::stub::Stub;
use crate::protocol::blocks::{self, Path};
use crate::protocol::datum::Datum;
use crate::protocol::wire::{self, Packed, Preamble, Schemas};

/// A plan takes milliseconds, unless the provider waits for its cloud. So it gets this part of the time.
const PLANS_PER_TIMEOUT: u32 = 6;

#[derive(Clone, Copy)]
pub struct Patience<'a> {
    /// For a start, and for the schema.
    pub timeout: Duration,
    /// Once this is set, the provider is killed.
    pub stop: &'a AtomicBool,
}

pub enum Reply {
    Planned(Planned),
    Refused(Vec<Complaint>),
    /// It crashed or hung.
    Lost(Breakdown),
}

pub struct Planned {
    pub value: Datum,
    /// The paths that force replacement.
    pub replacing: BTreeSet<Path>,
    /// Whether it tried to call its cloud meanwhile.
    pub asks_api: bool,
}

/// An error that the provider reports.
pub struct Complaint {
    pub path: Path,
    pub message: String,
}

pub struct Plugin<'a> {
    installed: Installed,
    patience: Patience<'a>,
    connection: Option<Connection<'a>>,
    /// `None` if it cannot be configured, and is asked as it is.
    settings: Option<Datum>,
    meta: Option<Datum>,
    stub: Stub,
    home: TempDir,
}

fn complaints(all: Vec<wire::Diagnostic>) -> Vec<Complaint> {
    let complaint = |it: wire::Diagnostic| Complaint {
        path: it.attribute.unwrap_or_default().names(),
        message: format!("{}: {}", it.summary, it.detail),
    };
    all.into_iter().filter(wire::Diagnostic::is_error).map(complaint).collect()
}

impl<'a> Plugin<'a> {
    /// It is started when it is first called.
    pub fn new(installed: Installed, patience: Patience<'a>) -> Result<Plugin<'a>, Breakdown> {
        let (home, stub) = (crate::system::private_folder()?, Stub::start()?);
        Ok(Plugin { installed, patience, connection: None, settings: None, meta: None, stub, home })
    }

    pub fn schemas(&mut self) -> Result<Schemas, Breakdown> {
        let (timeout, connection) = (self.patience.timeout, self.connection()?);
        let schemas = match connection.is_version_6 {
            true => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute6>::into_schemas),
            false => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute5>::into_schemas),
        };
        schemas.ok_or(Breakdown::Foreign)
    }

    /// Gives it dummy settings, and tells the reason if it refuses them.
    pub fn set_up(&mut self, preamble: &Preamble) -> Result<Option<String>, Breakdown> {
        self.connection()?;
        self.meta = preamble.meta.as_ref().map(blocks::empty);
        self.settings =
            Some(dummies::settings(self.installed.name(), &preamble.settings, &self.stub));
        self.configure()
    }

    fn configure(&mut self) -> Result<Option<String>, Breakdown> {
        let Some(settings) = self.settings.take() else { return Ok(None) };
        let request = wire::Config { name: "1.15.5".into(), config: Packed::of(&settings) };
        let Ok(reply) =
            self.call::<wire::Diagnostics>(Method::Configure, &request, self.patience.timeout / 2)?
        else {
            return Ok(Some("it crashed or hung".into()));
        };
        self.settings = Some(settings);
        Ok(complaints(reply.all).into_iter().next().map(|it| it.message))
    }

    fn connection(&mut self) -> Result<&mut Connection<'a>, Breakdown> {
        if self.connection.is_none() {
            let (Patience { timeout, stop }, own) = (self.patience, &self.installed);
            self.connection = Some(Connection::open(
                &own.binary,
                own.name(),
                (self.home.path(), &self.stub),
                timeout,
                stop,
            )?);
            self.configure()?;
        }
        match self.connection {
            Some(ref mut connection) => Ok(connection),
            None => Err(Breakdown::Ended),
        }
    }

    /// The inner error says why there is no answer. It fails only if the provider cannot be started again.
    fn call<R: Message + Default>(
        &mut self,
        method: Method,
        request: &impl Message,
        timeout: Duration,
    ) -> Result<Result<R, Breakdown>, Breakdown> {
        match self.connection()?.call(method, request, timeout) {
            Err(Breakdown::Stopped) => Err(Breakdown::Stopped),
            Err(why) => {
                self.connection = None;
                Ok(Err(why))
            }
            Ok(answer) => Ok(answer.ok_or(Breakdown::Ended)),
        }
    }

    /// `state` as this version has it. `version` is that of its layout.
    pub fn upgrade(
        &mut self,
        kind: &Text,
        version: i64,
        state: &Datum,
    ) -> Result<Option<Datum>, Breakdown> {
        let state = Some(wire::StoredState { json: state.to_json().to_string().into() });
        let request = wire::UpgradeRequest { kind: kind.to_string(), version, state };
        let reply: wire::StateReply = self
            .call(Method::Upgrade, &request, self.patience.timeout / PLANS_PER_TIMEOUT)?
            .unwrap_or_default();
        Ok(reply
            .state
            .filter(|_| complaints(reply.diagnostics).is_empty())
            .map(|it| Datum::unpack(&it.msgpack)))
    }

    /// What it says to a `moved` block to `kind` from a type that nobody has.
    pub fn try_move(&mut self, kind: &Text) -> Result<Vec<Complaint>, Breakdown> {
        let state = Some(wire::StoredState { json: b"{}".into() });
        let request =
            wire::MoveRequest { from: "tfchurn_none".into(), state, to: kind.to_string() };
        let reply: wire::StateReply = self
            .call(Method::Move, &request, self.patience.timeout / PLANS_PER_TIMEOUT)?
            .unwrap_or_default();
        Ok(complaints(reply.diagnostics))
    }

    pub fn validate(&mut self, kind: &Text, config: &Datum) -> Result<Vec<Complaint>, Breakdown> {
        let request = wire::Config { name: kind.to_string(), config: Packed::of(config) };
        let reply = self.call::<wire::Diagnostics>(
            Method::Validate,
            &request,
            self.patience.timeout / PLANS_PER_TIMEOUT,
        )?;
        Ok(complaints(reply.unwrap_or_default().all))
    }

    pub fn plan(
        &mut self,
        kind: &Text,
        schema: &Entry,
        prior: &Datum,
        config: &Datum,
    ) -> Result<Reply, Breakdown> {
        let request = wire::PlanRequest {
            kind: kind.to_string(),
            prior: Packed::of(prior),
            proposed: Packed::of(&blocks::proposed(schema, prior, config)),
            config: Packed::of(config),
            meta: self.meta.as_ref().and_then(Packed::of),
        };
        // Starting it again may call the stub too.
        self.connection()?;
        let calls = self.stub.refused();
        let reply: wire::PlanReply =
            match self.call(Method::Plan, &request, self.patience.timeout / PLANS_PER_TIMEOUT)? {
                Ok(reply) => reply,
                Err(why) => return Ok(Reply::Lost(why)),
            };
        Ok(match (complaints(reply.diagnostics), reply.planned) {
            (none, Some(planned)) if none.is_empty() => {
                let value = Datum::unpack(&planned.msgpack);
                // Terraform heeds a path only if its value changes.
                let counts = |it: &Path| {
                    *it != ["id"] && (value.at(it).has_unknown() || value.at(it) != prior.at(it))
                };
                let replacing =
                    reply.replacing.iter().map(wire::Steps::names).filter(counts).collect();
                Reply::Planned(Planned { value, replacing, asks_api: self.stub.refused() > calls })
            }
            (complaints, _) => Reply::Refused(complaints),
        })
    }
}
