//! A client for one provider, which configures it with dummy settings and restarts it after a crash
//! or a hang.

use std::collections::BTreeSet;
use std::time::Duration;

use prost::Message;
use tempfile::TempDir;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::connection::{Connection, Method, ProviderError, Timeouts};
use super::dummies;
use super::installed::Installed;
use super::stub::Stub;
use crate::protocol::blocks::{self, SchemaPath};
use crate::protocol::datum::Datum;
use crate::protocol::wire::{self, Packed, Preamble, Schemas};

/// The time limit for a plan is the general timeout divided by this. A plan takes milliseconds,
/// unless the provider is waiting for a cloud that will never answer.
const PLAN_TIMEOUT_DIVISOR: u32 = 6;

pub enum PlanResult {
    Planned(PlannedObject),
    Refused(Vec<ProviderDiagnostic>),
    /// The provider crashed or hung.
    Failed(ProviderError),
}

pub struct PlannedObject {
    pub value: Datum,
    /// The paths that force replacement.
    pub replacing: BTreeSet<SchemaPath>,
    /// Whether the provider tried to call its cloud during the plan.
    pub asks_api: bool,
}

/// An error that the provider reports.
pub struct ProviderDiagnostic {
    pub path: SchemaPath,
    pub message: String,
}

pub struct ProviderClient<'a> {
    installed: Installed,
    timeouts: Timeouts<'a>,
    connection: Option<Connection<'a>>,
    /// `None` until `set_up`, or if configuring crashed or hung. The provider then runs unconfigured.
    settings: Option<Datum>,
    meta: Option<Datum>,
    stub: Stub,
    home: TempDir,
}

fn errors(all: Vec<wire::Diagnostic>) -> Vec<ProviderDiagnostic> {
    let to_error = |it: wire::Diagnostic| ProviderDiagnostic {
        path: it.attribute.unwrap_or_default().names(),
        message: format!("{}: {}", it.summary, it.detail),
    };
    all.into_iter().filter(wire::Diagnostic::is_error).map(to_error).collect()
}

impl<'a> ProviderClient<'a> {
    /// The process is not started until the first call.
    pub fn new(
        installed: Installed,
        timeouts: Timeouts<'a>,
    ) -> Result<ProviderClient<'a>, ProviderError> {
        let (home, stub) = (crate::system::private_folder()?, Stub::start()?);
        Ok(ProviderClient {
            installed,
            timeouts,
            connection: None,
            settings: None,
            meta: None,
            stub,
            home,
        })
    }

    pub fn schemas(&mut self) -> Result<Schemas, ProviderError> {
        let (timeout, connection) = (self.timeouts.timeout, self.connection()?);
        let schemas = match connection.is_version_6 {
            true => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute6>::into_schemas),
            false => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute5>::into_schemas),
        };
        schemas.ok_or(ProviderError::WrongProtocol)
    }

    /// Configures the provider with dummy settings. Returns the reason if it rejects them.
    pub fn set_up(&mut self, preamble: &Preamble) -> Result<Option<String>, ProviderError> {
        self.connection()?;
        self.meta = preamble.meta.as_ref().map(blocks::empty);
        self.settings =
            Some(dummies::settings(self.installed.name(), &preamble.settings, &self.stub));
        self.configure()
    }

    fn configure(&mut self) -> Result<Option<String>, ProviderError> {
        let Some(settings) = self.settings.take() else { return Ok(None) };
        let request = wire::Config { name: "1.15.5".into(), config: Packed::of(&settings) };
        let Ok(reply) =
            self.call::<wire::Diagnostics>(Method::Configure, &request, self.timeouts.timeout / 2)?
        else {
            return Ok(Some("it crashed or hung".into()));
        };
        self.settings = Some(settings);
        Ok(errors(reply.all).into_iter().next().map(|it| it.message))
    }

    fn connection(&mut self) -> Result<&mut Connection<'a>, ProviderError> {
        if self.connection.is_none() {
            let (provider, home) = (&self.installed, self.home.path());
            self.connection = Some(Connection::open(provider, home, &self.stub, self.timeouts)?);
            self.configure()?;
        }
        match self.connection {
            Some(ref mut connection) => Ok(connection),
            None => Err(ProviderError::Ended),
        }
    }

    /// Calls a method, after restarting the provider if needed. The inner error says why this call
    /// got no answer. The outer error means that the provider cannot be restarted, or was interrupted.
    fn call<R: Message + Default>(
        &mut self,
        method: Method,
        request: &impl Message,
        timeout: Duration,
    ) -> Result<Result<R, ProviderError>, ProviderError> {
        match self.connection()?.call(method, request, timeout) {
            Err(ProviderError::Stopped) => Err(ProviderError::Stopped),
            Err(why) => {
                self.connection = None;
                Ok(Err(why))
            }
            Ok(answer) => Ok(answer.ok_or(ProviderError::Ended)),
        }
    }

    /// Upgrades `state`, whose layout has the given `version`, to this provider's layout.
    pub fn upgrade(
        &mut self,
        kind: &Text,
        version: i64,
        state: &Datum,
    ) -> Result<Option<Datum>, ProviderError> {
        let state = Some(wire::StoredState { json: state.to_json().to_string().into() });
        let request = wire::UpgradeRequest { kind: kind.to_string(), version, state };
        let reply: wire::StateReply = self
            .call(Method::Upgrade, &request, self.timeouts.timeout / PLAN_TIMEOUT_DIVISOR)?
            .unwrap_or_default();
        Ok(reply
            .state
            .filter(|_| errors(reply.diagnostics).is_empty())
            .map(|it| Datum::unpack(&it.msgpack)))
    }

    /// Returns the provider's errors for a `moved` block from a nonexistent type to `kind`.
    pub fn try_move(&mut self, kind: &Text) -> Result<Vec<ProviderDiagnostic>, ProviderError> {
        let state = Some(wire::StoredState { json: b"{}".into() });
        let request =
            wire::MoveRequest { from: "tfchurn_none".into(), state, to: kind.to_string() };
        let reply: wire::StateReply = self
            .call(Method::Move, &request, self.timeouts.timeout / PLAN_TIMEOUT_DIVISOR)?
            .unwrap_or_default();
        Ok(errors(reply.diagnostics))
    }

    pub fn validate(
        &mut self,
        kind: &Text,
        config: &Datum,
    ) -> Result<Vec<ProviderDiagnostic>, ProviderError> {
        let request = wire::Config { name: kind.to_string(), config: Packed::of(config) };
        let reply = self.call::<wire::Diagnostics>(
            Method::Validate,
            &request,
            self.timeouts.timeout / PLAN_TIMEOUT_DIVISOR,
        )?;
        Ok(errors(reply.unwrap_or_default().all))
    }

    pub fn plan(
        &mut self,
        kind: &Text,
        schema: &Entry,
        prior: &Datum,
        config: &Datum,
    ) -> Result<PlanResult, ProviderError> {
        let request = wire::PlanRequest {
            kind: kind.to_string(),
            prior: Packed::of(prior),
            proposed: Packed::of(&blocks::proposed(schema, prior, config)),
            config: Packed::of(config),
            meta: self.meta.as_ref().and_then(Packed::of),
        };
        // Restart before counting the stub's calls, since configuring may call the stub too.
        self.connection()?;
        let calls = self.stub.refused_count();
        let reply: wire::PlanReply = match self.call(
            Method::Plan,
            &request,
            self.timeouts.timeout / PLAN_TIMEOUT_DIVISOR,
        )? {
            Ok(reply) => reply,
            Err(why) => return Ok(PlanResult::Failed(why)),
        };
        Ok(match (errors(reply.diagnostics), reply.planned) {
            (none, Some(planned)) if none.is_empty() => {
                let value = Datum::unpack(&planned.msgpack);
                // Terraform ignores a path that requires replacement unless its value changes.
                let counts = |it: &SchemaPath| {
                    *it != ["id"] && (value.at(it).has_unknown() || value.at(it) != prior.at(it))
                };
                let replacing =
                    reply.replacing.iter().map(wire::Steps::names).filter(counts).collect();
                PlanResult::Planned(PlannedObject {
                    value,
                    replacing,
                    asks_api: self.stub.refused_count() > calls,
                })
            }
            (errors, _) => PlanResult::Refused(errors),
        })
    }
}
