//! The messages of plugin protocol 6 that only a server needs.

use prost::Message;

use crate::protocol::wire::{Diagnostic, Packed};

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeRequest {
    #[prost(message, optional, tag = "3")]
    pub state: Option<RawState>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RawState {
    #[prost(bytes = "vec", tag = "1")]
    pub json: Vec<u8>,
}

/// The reply to an upgrade, or to a read of a resource or a data source.
#[derive(Clone, PartialEq, Message)]
pub struct StateReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Packed>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyRequest {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Packed>,
    #[prost(message, optional, tag = "3")]
    pub planned: Option<Packed>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Packed>,
    #[prost(message, repeated, tag = "3")]
    pub diagnostics: Vec<Diagnostic>,
    /// Lets the result differ from the plan, as Terraform allows for providers of the legacy SDK.
    #[prost(bool, tag = "4")]
    pub is_legacy: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportRequest {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "2")]
    pub id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportReply {
    #[prost(message, repeated, tag = "1")]
    pub imported: Vec<Imported>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Imported {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<Packed>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OpenReply {
    #[prost(message, optional, tag = "3")]
    pub result: Option<Packed>,
}
