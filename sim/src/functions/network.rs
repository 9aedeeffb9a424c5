//! Functions on IP address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use ipnet::IpNet;

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::{BOOL, Function, NUMBER, Parameter, STRING, STRINGS};
use crate::message;
use crate::value::{Type, Value};

const CIDR: Parameter = STRING.parsed();
/// The length of the IPv6 prefix under which IPv4 addresses are mapped, `::ffff:0:0/96`.
const MAPPED_PREFIX: u8 = 96;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("cidrcontains", &[CIDR, CIDR], BOOL, cidrcontains).nullable(),
    Function::new("cidrhost", &[CIDR, NUMBER], STRING, cidrhost),
    Function::new("cidrnetmask", &[CIDR], STRING, cidrnetmask),
    Function::new("cidrsubnet", &[CIDR, NUMBER, NUMBER], STRING, cidrsubnet),
    Function::new("cidrsubnets", &[CIDR], STRINGS, cidrsubnets).variadic(NUMBER),
];

fn network(call: &Call, at: usize) -> Result<IpNet, FunctionError> {
    let parsed = without_leading_zeros(call.text(at)).parse::<IpNet>();
    parsed.map(|net| net.trunc()).map_err(|_| invalid(message!(&call[at], " is not a CIDR range")))
}

/// Strips leading zeros, because Terraform reads `010` as ten and `ipnet` may reject it.
fn without_leading_zeros(text: &str) -> String {
    let parts = text.split_inclusive(['.', ':', '/']).map(|part| {
        let digits = part.bytes().take_while(u8::is_ascii_hexdigit).count();
        let zeros = part.bytes().take_while(|byte| *byte == b'0').count();
        &part[zeros.min(digits.saturating_sub(1))..]
    });
    parts.collect()
}

/// How many addresses a range of this family has when its prefix is `length` bits long.
fn size(net: &IpNet, length: u8) -> IBig {
    IBig::ONE << usize::from(net.max_prefix_len() - length)
}

/// The address at `offset` from the start of `net`, or `None` if that is outside `net`.
fn address_at(net: &IpNet, offset: &IBig) -> Option<IpAddr> {
    let offset = u128::try_from(offset).ok().filter(|_| *offset < size(net, net.prefix_len()))?;
    Some(match net.network() {
        IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() | offset as u32).into(),
        IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() | offset).into(),
    })
}

fn integer(call: &Call, at: usize) -> Result<IBig, FunctionError> {
    let whole = call.number(at).is_whole().then(|| call.number(at).to_integer());
    whole.ok_or_else(|| invalid(format!("argument {} must be a whole number", at + 1)))
}

fn extended_length(net: &IpNet, new_bits: usize) -> Result<u8, FunctionError> {
    let length = u8::try_from(new_bits).ok().and_then(|bits| net.prefix_len().checked_add(bits));
    let problem = || {
        invalid(message!(
            "there is no room to extend ",
            &as_value(net),
            format!(" by {new_bits} bits")
        ))
    };
    length.filter(|length| *length <= net.max_prefix_len()).ok_or_else(problem)
}

fn as_value(net: &IpNet) -> Value {
    Value::string(&net.to_string())
}

fn subnet(net: &IpNet, length: u8, offset: &IBig) -> CallResult {
    let problem = || {
        invalid(message!(
            &as_value(net),
            format!(" has too few subnets with a prefix of {length} bits")
        ))
    };
    // Terraform writes an IPv4-mapped IPv6 address as an IPv4 address.
    let address = address_at(net, offset).ok_or_else(problem)?;
    let dropped = if address.to_canonical() == address { 0 } else { MAPPED_PREFIX };
    Ok(Value::string(&format!("{}/{}", address.to_canonical(), length.saturating_sub(dropped))))
}

fn cidrcontains(call: &Call) -> CallResult {
    let outer = network(call, 0)?;
    let address = without_leading_zeros(call.text(1)).parse::<IpAddr>();
    let inner = address.map(IpNet::from).or_else(|_| network(call, 1))?;
    if outer.max_prefix_len() != inner.max_prefix_len() {
        return Err(invalid("cannot compare an IPv4 address with an IPv6 one"));
    }
    Ok(outer.contains(&inner).into())
}

fn cidrhost(call: &Call) -> CallResult {
    let (net, number) = (network(call, 0)?, integer(call, 1)?);
    let offset = if number < IBig::ZERO { size(&net, net.prefix_len()) + number } else { number };
    let problem = || invalid(message!(&as_value(&net), " has no host number ", &call[1]));
    Ok(Value::string(&address_at(&net, &offset).ok_or_else(problem)?.to_canonical().to_string()))
}

fn cidrnetmask(call: &Call) -> CallResult {
    match network(call, 0)? {
        IpNet::V4(net) => Ok(Value::string(&net.netmask().to_string())),
        IpNet::V6(_) => Err(invalid("an IPv6 range has no netmask")),
    }
}

fn cidrsubnet(call: &Call) -> CallResult {
    let net = network(call, 0)?;
    let length = extended_length(&net, call.count(1)?)?;
    subnet(&net, length, &(integer(call, 2)? * size(&net, length)))
}

fn cidrsubnets(call: &Call) -> CallResult {
    let net = network(call, 0)?;
    let (mut used, mut subnets) = (IBig::ZERO, Vec::new());
    for at in 1..call.arguments.len() {
        let new_bits @ 1..=32 = call.count(at)? else {
            return Err(invalid("each subnet must add from 1 to 32 bits"));
        };
        let length = extended_length(&net, new_bits)?;
        let size = size(&net, length);
        // A subnet starts at a multiple of its size, which can leave a hole before it.
        let offset = (used + &size - IBig::ONE) / &size * &size;
        subnets.push(subnet(&net, length, &offset)?);
        used = offset + size;
    }
    Ok(Value::list(Type::String, subnets))
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn ranges_are_divided() {
        check(&[
            (r#"cidrsubnet("10.1.2.3/16", 8, 255)"#, r#""10.1.255.0/24""#),
            (r#"cidrsubnet("010.001.0.0/16", 0, 0)"#, r#""10.1.0.0/16""#),
            (r#"cidrsubnet("fd00:0db8::/56", 16, 162)"#, r#""fd00:db8:0:0:a200::/72""#),
            (r#"cidrsubnet("::/0", 100, 1e25)"#, r#""0:8459:5161:4014:84a0::/100""#),
            (r#"cidrsubnet("10.0.0.0/16", 8, 256)"#, "invalid"),
            (r#"cidrsubnet("10.0.0.0/16", 17, 0)"#, "invalid"),
            (r#"cidrsubnet("10.0.0.0", 8, 0)"#, "invalid"),
            ("cidrsubnet(id, 8, 0)", "?string!"),
            (
                r#"cidrsubnets("10.1.0.0/16", 4, 4, 8, 4)"#,
                r#"tolist(["10.1.0.0/20", "10.1.16.0/20", "10.1.32.0/24", "10.1.48.0/20"])"#,
            ),
            (r#"cidrsubnets("10.0.0.0/8")"#, "tolist([])"),
            (r#"cidrsubnets("10.0.0.0/8", 1, 1, 1)"#, "invalid"),
            (r#"cidrsubnets("10.0.0.0/8", 0)"#, "invalid"),
        ]);
    }

    #[test]
    fn addresses_are_found() {
        check(&[
            (r#"cidrhost("10.0.0.0/24", 5)"#, r#""10.0.0.5""#),
            (r#"cidrhost("10.0.0.0/24", -1)"#, r#""10.0.0.255""#),
            (r#"cidrhost("10.0.0.0/24", 256)"#, "invalid"),
            (r#"cidrhost("10.0.0.0/24", -257)"#, "invalid"),
            (r#"cidrhost("fd00::/64", 65536)"#, r#""fd00::1:0""#),
            (r#"cidrnetmask("172.16.0.0/12")"#, r#""255.240.0.0""#),
            (r#"cidrnetmask("fd00::/64")"#, "invalid"),
            (r#"cidrcontains("10.0.0.0/8", "10.1.2.3")"#, "true"),
            (r#"cidrcontains("10.0.0.0/16", "10.0.0.0/8")"#, "false"),
            (r#"cidrcontains("10.0.0.0/8", "fd00::1")"#, "invalid"),
        ]);
    }
}
