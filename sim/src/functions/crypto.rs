//! Functions that compute hashes and UUIDs.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::{Builder, Uuid};

use super::call::{Call, CallResult, invalid};
use super::encoding::to_base64;
use super::signature::{Function, NUMBER, STRING};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base64sha256", &[STRING], STRING, |call| base64_hash::<Sha256>(bytes(call))),
    Function::new("base64sha512", &[STRING], STRING, |call| base64_hash::<Sha512>(bytes(call))),
    Function::new("bcrypt", &[STRING], STRING, bcrypt).optional(NUMBER).volatile(),
    Function::new("md5", &[STRING], STRING, |call| hex_hash::<Md5>(bytes(call))),
    // A simulation never has a real key or ciphertext, so the result is only a hash of the arguments.
    Function::new("rsadecrypt", &[STRING, STRING], STRING, |call| call.opaque()),
    Function::new("sha1", &[STRING], STRING, |call| hex_hash::<Sha1>(bytes(call))),
    Function::new("sha256", &[STRING], STRING, |call| hex_hash::<Sha256>(bytes(call))),
    Function::new("sha512", &[STRING], STRING, |call| hex_hash::<Sha512>(bytes(call))),
    Function::new("uuid", &[], STRING, uuid).volatile(),
    Function::new("uuidv5", &[STRING.parsed(), STRING], STRING, uuidv5),
];

fn bytes<'a>(call: &'a Call) -> &'a [u8] {
    call.text(0).as_bytes()
}

pub(super) fn hex_hash<Hash: Digest>(bytes: &[u8]) -> CallResult {
    Ok(Value::string(&hex::encode(Hash::digest(bytes))))
}

pub(super) fn base64_hash<Hash: Digest>(bytes: &[u8]) -> CallResult {
    to_base64(&Hash::digest(bytes))
}

/// Bytes that differ for each call, or `None` in a plan, where they are unknown.
fn random_bytes<const COUNT: usize>(call: &Call) -> Option<[u8; COUNT]> {
    let moment = call.host.moment();
    let entropy = moment.entropy.and(call.arguments);
    (!moment.is_plan).then(|| std::array::from_fn(|at| entropy.and(at).bits() as u8))
}

/// Returns text in the format of a bcrypt hash. It is not a real hash, which is slow by design.
fn bcrypt(call: &Call) -> CallResult {
    const ALPHABET: &[u8; 64] = b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const USUAL_COST: i64 = 10;
    let Some(random) = random_bytes::<53>(call) else { return call.unknown() };
    let cost = match if call.arguments.len() > 1 { call.whole(1)? } else { USUAL_COST } {
        ..4 => USUAL_COST,
        cost @ 4..=31 => cost,
        _ => return Err(invalid("the cost must be at most 31")),
    };
    let letters = random.map(|byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
    Ok(Value::string(&format!("$2a${cost:02}${}", String::from_iter(letters))))
}

fn uuid(call: &Call) -> CallResult {
    let Some(random) = random_bytes(call) else { return call.unknown() };
    Ok(Value::string(&Uuid::from_bytes(random).to_string()))
}

fn uuidv5(call: &Call) -> CallResult {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "oid" => Uuid::NAMESPACE_OID,
        "url" => Uuid::NAMESPACE_URL,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| invalid("the namespace must be `dns`, `oid`, `url`, `x500` or a UUID"))?,
    };
    let hash = Sha1::new().chain_update(namespace).chain_update(call.text(1)).finalize();
    let uuid = Builder::from_sha1_bytes(std::array::from_fn(|at| hash[at])).into_uuid();
    Ok(Value::string(&uuid.to_string()))
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{TestHost, check, check_on, evaluate};
    use crate::value::Digest;

    #[test]
    fn hashes_match_terraform() {
        check(&[
            (r#"md5("a")"#, r#""0cc175b9c0f1b6a831c399e269772661""#),
            (r#"sha1("a")"#, r#""86f7e437faa5a7fce15d1ddcb9eaeaea377667b8""#),
            (r#"substr(sha256("a"), 0, 16)"#, r#""ca978112ca1bbdca""#),
            (r#"substr(sha512("a"), 0, 16)"#, r#""1f40fc92da241694""#),
            (r#"base64sha256("a")"#, r#""ypeBEsobvcr6wjGzmiPcTaeG7/gUfE5yuYB3ha/uSLs=""#),
            (r#"substr(base64sha512("a"), 0, 16)"#, r#""H0D8ktokFpR1CXnu""#),
            (r#"uuidv5("dns", "example.com")"#, r#""cfbff0d1-9375-5685-968c-48ce8b15ae17""#),
            (
                r#"uuidv5("6ba7b810-9dad-11d1-80b4-00c04fd430c8", "example.com")"#,
                r#""cfbff0d1-9375-5685-968c-48ce8b15ae17""#,
            ),
            (r#"uuidv5("other", "a")"#, "invalid"),
            ("md5(id)", "?string!"),
            (r#"rsadecrypt("a", "b")"#, "opaque"),
        ]);
    }

    #[test]
    fn random_values_have_the_right_shape() {
        check(&[
            (r#"replace(uuid(), "/[0-9a-f]/", "x")"#, r#""xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx""#),
            (r#"replace(bcrypt("a", 5), "/[./0-9A-Za-z]{53}$/", "x")"#, r#""$2a$05$x""#),
            (r#"bcrypt("a", 32)"#, "invalid"),
        ]);
    }

    #[test]
    fn random_values_are_new_in_each_call_and_unknown_in_a_plan() {
        let mut host = TestHost::default();
        let first = evaluate("uuid()", &host);
        host.moment.entropy = Digest::of_seed(2);
        assert_ne!(evaluate("uuid()", &host), first);
        host.moment.is_plan = true;
        check_on(&host, &[("uuid()", "?string!"), (r#"bcrypt("a")"#, "?string!")]);
    }
}
