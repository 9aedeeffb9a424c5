//! A provider that is set up with dummies, and started again whenever it breaks down.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use prost::Message;
use tempfile::TempDir;
use tfchurn_sim::value::Text;

use super::connection::{Breakdown, Connection, Method};
use super::draft::{self, Path};
use super::dummies;
use super::installed::Installed;
use super::samples::Complaint;
use super::stub::Stub;
use crate::protocol::datum::Datum;
use crate::protocol::wire::{self, Packed, Schemas};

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
    /// With the paths that it says force replacement.
    Planned(Datum, BTreeSet<Path>),
    Refused(Vec<Complaint>),
    /// It crashed or hung.
    Lost,
}

pub struct Plugin<'a> {
    installed: &'a Installed,
    patience: Patience<'a>,
    connection: Option<Connection<'a>>,
    /// `None` if it cannot be configured, and is asked as it is.
    settings: Option<Datum>,
    meta: Option<Datum>,
    pub stub: Stub,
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
    pub fn start(
        installed: &'a Installed,
        patience: Patience<'a>,
    ) -> Result<(Plugin<'a>, Schemas), Breakdown> {
        let home = crate::system::private_folder()?;
        let mut plugin = Plugin {
            installed,
            patience,
            connection: None,
            settings: None,
            meta: None,
            stub: Stub::start()?,
            home,
        };
        let (connection, timeout) = (plugin.connection()?, patience.timeout);
        let schemas = match connection.is_version_6 {
            true => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute6>::into_schemas),
            false => connection
                .call(Method::Schema, &(), timeout)?
                .map(wire::SchemaReply::<wire::Attribute5>::into_schemas),
        };
        let schemas = schemas.ok_or(Breakdown::Foreign)?;
        plugin.meta = schemas.meta.as_ref().map(draft::empty);
        plugin.settings =
            Some(dummies::settings(installed.name(), &schemas.settings, &plugin.stub));
        Ok((plugin, schemas))
    }

    /// Gives the reason if it refuses.
    pub fn configure(&mut self) -> Result<Option<String>, Breakdown> {
        let Some(settings) = self.settings.take() else { return Ok(None) };
        let request = wire::Config { name: "1.15.5".into(), config: Packed::of(&settings) };
        let Some(reply) =
            self.call::<wire::Diagnostics>(Method::Configure, &request, self.patience.timeout / 2)?
        else {
            return Ok(Some("it crashed or hung".into()));
        };
        self.settings = Some(settings);
        Ok(complaints(reply.all).into_iter().next().map(|it| it.message))
    }

    fn connection(&mut self) -> Result<&mut Connection<'a>, Breakdown> {
        if self.connection.is_none() {
            let (Patience { timeout, stop }, own) = (self.patience, self.installed);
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

    /// `None` if there is no answer. Fails only if the provider cannot be started again.
    fn call<R: Message + Default>(
        &mut self,
        method: Method,
        request: &impl Message,
        timeout: Duration,
    ) -> Result<Option<R>, Breakdown> {
        match self.connection()?.call(method, request, timeout) {
            Err(Breakdown::Stopped) => Err(Breakdown::Stopped),
            Err(_) => {
                self.connection = None;
                Ok(None)
            }
            answer => answer,
        }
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
        [prior, proposed, config]: [&Datum; 3],
    ) -> Result<Reply, Breakdown> {
        let [prior, proposed, config] = [prior, proposed, config].map(Packed::of);
        let request = wire::PlanRequest {
            kind: kind.to_string(),
            prior,
            proposed,
            config,
            meta: self.meta.as_ref().and_then(Packed::of),
        };
        let Some(reply) = self.call::<wire::PlanReply>(
            Method::Plan,
            &request,
            self.patience.timeout / PLANS_PER_TIMEOUT,
        )?
        else {
            return Ok(Reply::Lost);
        };
        Ok(match (complaints(reply.diagnostics), reply.planned) {
            (none, Some(planned)) if none.is_empty() => Reply::Planned(
                Datum::unpack(&planned.msgpack),
                reply.replacing.iter().map(wire::Steps::names).collect(),
            ),
            (complaints, _) => Reply::Refused(complaints),
        })
    }
}
