//! The test cloud's answer to each call of the plugin protocol.

use std::time::Duration;

use prost::Message;
use tfchurn_sim::value::Digest;

use super::messages::{
    ApplyReply, ApplyRequest, ImportReply, ImportRequest, Imported, OpenReply, StateReply,
    UpgradeRequest,
};
use super::schema::{self, CloudType};
use super::world::CallResult;
use super::{REFUSAL, SECRET, SENSITIVE_ATTRIBUTE, SharedState, planning};
use crate::protocol::datum::Datum;
use crate::protocol::wire::{Config, Diagnostic, Packed, PlanReply, PlanRequest, Step, Steps};

/// The longest delay of a create, update or delete. Without a delay, an operation that the planner
/// starts too early would not be seen to overlap the one that it should wait for.
const MAX_DELAY_MILLISECONDS: usize = 6;

fn unpack(value: Option<Packed>) -> Datum {
    Datum::unpack(&value.unwrap_or_default().msgpack)
}

/// Handles one call, and returns the encoded reply. `None` if the request cannot be decoded.
pub async fn call(method: &str, request: &[u8], world: &SharedState) -> Option<Vec<u8>> {
    let value = || Some(unpack(Config::decode(request).ok()?.config));
    let state = |object: &Datum| StateReply { state: Packed::of(object) }.encode_to_vec();
    Some(match method {
        "GetProviderSchema" => schema::all().encode_to_vec(),
        "UpgradeResourceState" => {
            let stored = UpgradeRequest::decode(request).ok()?.state?;
            state(&Datum::from_json(&serde_json::from_slice(&stored.json).ok()?))
        }
        "ReadResource" => state(&world.lock().read(value()?.get("id").as_str()?)),
        "PlanResourceChange" => plan(PlanRequest::decode(request).ok()?)?.encode_to_vec(),
        "ApplyResourceChange" => {
            apply(ApplyRequest::decode(request).ok()?, world).await?.encode_to_vec()
        }
        "ImportResourceState" => {
            let ImportRequest { kind, id } = ImportRequest::decode(request).ok()?;
            let state = Packed::of(&world.lock().import(CloudType::named(&kind)?, &id));
            ImportReply { imported: vec![Imported { kind, state }] }.encode_to_vec()
        }
        "ReadDataSource" => {
            let mut lookup = value()?;
            let query = Some(lookup.get("query").clone()).filter(|it| *it != Datum::Null);
            lookup.set(&"ids".into(), query.unwrap_or(Datum::List(Vec::new())));
            state(&lookup)
        }
        "OpenEphemeralResource" => {
            let mut session = value()?;
            session.set(&SENSITIVE_ATTRIBUTE.into(), Datum::String(format!("{SECRET}-session")));
            OpenReply { result: Packed::of(&session) }.encode_to_vec()
        }
        // An empty reply means no diagnostics and no optional features.
        _ => Vec::new(),
    })
}

fn plan(request: PlanRequest) -> Option<PlanReply> {
    let (prior, proposed) = (unpack(request.prior), unpack(request.proposed));
    let (planned, forcing) = planning::plan(CloudType::named(&request.kind)?, &prior, proposed);
    let path = |name: &str| Steps { all: vec![Step { name: Some(name.into()) }] };
    let replacing = forcing.into_iter().map(path).collect();
    Some(PlanReply { planned: Packed::of(&planned), replacing, diagnostics: Vec::new() })
}

async fn apply(request: ApplyRequest, world: &SharedState) -> Option<ApplyReply> {
    let kind = CloudType::named(&request.kind)?;
    let (prior, planned) = (unpack(request.prior), unpack(request.planned));
    let started = world.lock().start(&prior, &planned);
    let delay = 1 + Digest::default().and(started).index_below(MAX_DELAY_MILLISECONDS);
    tokio::time::sleep(Duration::from_millis(delay as u64)).await;
    let CallResult { object, refusal } = world.lock().finish(started, kind, prior, planned);
    let diagnostics =
        Vec::from_iter(refusal.map(|why| Diagnostic::error(format!("{REFUSAL}: {why}"))));
    Some(ApplyReply { state: Packed::of(&object), diagnostics, is_legacy: kind == CloudType::Key })
}
