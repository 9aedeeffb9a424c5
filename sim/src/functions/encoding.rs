//! Functions that encode and decode Base64, gzip, character sets, URL escapes and CSV.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::Encoding;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::{ANY, Function, STRING};
use super::text::{BoundedString, collect_within_limit};
use crate::assumptions::inspection::is_document;
use crate::limits;
use crate::value::{Keys, MapKind, Text, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base64decode", &[STRING.parsed()], STRING, |call| {
        from_utf8(&from_base64(call.text(0))?)
    }),
    Function::new("base64encode", &[STRING], STRING, |call| to_base64(call.text(0).as_bytes())),
    Function::new("base64gunzip", &[STRING.parsed()], STRING, base64gunzip),
    Function::new("base64gzip", &[STRING], STRING, base64gzip),
    Function::new("csvdecode", &[STRING.parsed()], ANY, csvdecode),
    Function::new("textdecodebase64", &[STRING.parsed(), STRING.parsed()], STRING, decode_text),
    Function::new("textencodebase64", &[STRING.parsed(), STRING.parsed()], STRING, encode_text),
    Function::new("urldecode", &[STRING.parsed()], STRING, urldecode),
    Function::new("urlencode", &[STRING], STRING, urlencode),
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn to_base64(bytes: &[u8]) -> CallResult {
    limits::STRING_BYTES.check(bytes.len() / 3 * 4)?;
    Ok(Value::string(&BASE64.encode(bytes)))
}

pub(super) fn from_base64(text: &str) -> Result<Vec<u8>, FunctionError> {
    BASE64.decode(text.replace(['\r', '\n'], "")).map_err(|_| invalid("the text is not Base64"))
}

pub(super) fn from_utf8(bytes: &[u8]) -> CallResult {
    std::str::from_utf8(bytes).map(Value::string).map_err(|_| invalid("the bytes are not UTF-8"))
}

/// The result decompresses to the same text as Terraform's, though the compressed bytes may differ.
fn base64gzip(call: &Call) -> CallResult {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(call.text(0).as_bytes()).map_err(|it| invalid(it.to_string()))?;
    to_base64(&encoder.finish().map_err(|it| invalid(it.to_string()))?)
}

fn base64gunzip(call: &Call) -> CallResult {
    let (compressed, mut bytes) = (from_base64(call.text(0))?, Vec::new());
    let mut reader =
        MultiGzDecoder::new(&compressed[..]).take(limits::STRING_BYTES.most as u64 + 1);
    reader.read_to_end(&mut bytes).map_err(|_| invalid("the bytes are not gzip"))?;
    limits::STRING_BYTES.check(bytes.len())?;
    Ok(Value::string(&String::from_utf8_lossy(&bytes)))
}

/// A character encoding. Some need special handling, because `encoding_rs` follows web browsers,
/// which never write UTF-16 and which read Latin-1 as Windows-1252.
enum Charset {
    /// ASCII or Latin-1: each code point up to this maximum is encoded as the byte with that value.
    UpTo(u8),
    Utf16 {
        is_big_endian: bool,
        has_order_mark: bool,
    },
    Other(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Result<Charset, FunctionError> {
        let unsupported = || FunctionError::Unsupported("an unknown character encoding".into());
        Ok(match name.to_ascii_lowercase().as_str() {
            "us-ascii" | "us" | "csascii" => Charset::UpTo(0x7F),
            "iso-8859-1" | "iso_8859-1" | "latin1" | "l1" => Charset::UpTo(0xFF),
            "utf-16" => Charset::Utf16 { is_big_endian: true, has_order_mark: true },
            "utf-16be" => Charset::Utf16 { is_big_endian: true, has_order_mark: false },
            "utf-16le" => Charset::Utf16 { is_big_endian: false, has_order_mark: false },
            label => Encoding::for_label(label.as_bytes())
                .filter(|encoding| encoding.output_encoding() == *encoding)
                .map(Charset::Other)
                .ok_or_else(unsupported)?,
        })
    }
}

fn encode_text(call: &Call) -> CallResult {
    let text = call.text(0);
    let bytes: Option<Vec<u8>> = match Charset::named(call.text(1))? {
        Charset::UpTo(last) => {
            text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect()
        }
        Charset::Utf16 { is_big_endian, has_order_mark } => {
            let mark = (has_order_mark && !text.is_empty()).then_some(0xFEFF);
            let split = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
            Some(mark.into_iter().chain(text.encode_utf16()).flat_map(split).collect())
        }
        Charset::Other(encoding) => {
            let (bytes, _, has_errors) = encoding.encode(text);
            (!has_errors).then(|| bytes.into_owned())
        }
    };
    to_base64(&bytes.ok_or_else(|| invalid("the text has a character that the encoding lacks"))?)
}

fn decode_text(call: &Call) -> CallResult {
    let bytes = from_base64(call.text(0))?;
    let text = match Charset::named(call.text(1))? {
        Charset::UpTo(last) => {
            let decode = |&byte| if byte <= last { char::from(byte) } else { '\u{FFFD}' };
            bytes.iter().map(decode).collect()
        }
        Charset::Utf16 { has_order_mark: true, .. } => encoding_rs::UTF_16BE.decode(&bytes).0,
        Charset::Utf16 { is_big_endian, .. } => {
            let order = if is_big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
            order.decode_without_bom_handling(&bytes).0
        }
        Charset::Other(encoding) => encoding.decode_without_bom_handling(&bytes).0,
    };
    if text.contains('\u{FFFD}') {
        return Err(invalid("the bytes are not valid in the encoding"));
    }
    Ok(Value::string(&text))
}

fn urlencode(call: &Call) -> CallResult {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let mut output = BoundedString::default();
    for piece in utf8_percent_encode(call.text(0), ESCAPED) {
        output.push(if piece == "%20" { "+" } else { piece })?;
    }
    Ok(output.into())
}

fn urldecode(call: &Call) -> CallResult {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !call.text(0).split('%').skip(1).all(is_escape) {
        return Err(invalid("a `%` is not followed by two hexadecimal digits"));
    }
    Ok(Value::string(&percent_decode_str(&call.text(0).replace('+', " ")).decode_utf8_lossy()))
}

fn csvdecode(call: &Call) -> CallResult {
    let malformed = |error: csv::Error| invalid(format!("invalid CSV: {error}"));
    let text = call.text(0).replace("\r\n", "\n");
    // A made-up string would parse as a header with no rows, but the real text probably has rows.
    if !text.trim_end().contains('\n') && is_document(&text, call.host) {
        return call.opaque();
    }
    check_quotes(&text)?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().map_err(malformed)?;
    limits::VALUE_PARTS.check(header.len())?;
    let mut columns: Vec<(Text, usize)> = header.iter().map(Text::new).zip(0..).collect();
    // The `csv` crate drops a byte order mark, but Terraform keeps it in the first column's name.
    if let Some((first, _)) = columns.first_mut().filter(|_| text.starts_with('\u{FEFF}')) {
        *first = format!("\u{FEFF}{first}").into();
    }
    columns.sort();
    if columns.is_empty() {
        return Err(invalid("the CSV has no header line"));
    }
    if let Some([(name, _), _]) = columns.array_windows().find(|[a, b]| a.0 == b.0) {
        return Err(invalid(crate::message!("the column ", &Value::string(name), " is repeated")));
    }
    let keys: Keys = columns.iter().map(|(name, _)| name.clone()).collect();
    let rows = reader.records().map(|record| {
        let record = record.map_err(malformed)?;
        let cells = columns.iter().map(|(_, at)| record.get(*at).unwrap_or_default().into());
        Ok::<_, FunctionError>(Value::keyed(MapKind::Object, keys.clone(), cells.collect()))
    });
    let row_type = Type::object(keys.iter().map(|name| (name.clone(), Type::String)));
    Ok(Value::list(row_type, collect_within_limit(rows)?))
}

/// Rejects a stray quote, as Go does. The `csv` crate would accept it.
fn check_quotes(text: &str) -> Result<(), FunctionError> {
    let quote_count = text.matches('"').count();
    let is_boundary = |c: Option<char>| c.is_none_or(|c| c == ',' || c == '\n');
    let mut unquoted = text.split('"').enumerate().step_by(2);
    let is_well_quoted = unquoted.all(|(at, stretch)| {
        (at == 0 || is_boundary(stretch.chars().next()))
            && (at == quote_count || is_boundary(stretch.chars().next_back()))
    });
    if is_well_quoted && quote_count.is_multiple_of(2) {
        Ok(())
    } else {
        Err(invalid("invalid CSV: a stray quote"))
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn text_is_encoded_and_decoded() {
        check(&[
            (r#"base64encode("é?")"#, r#""w6k/""#),
            (r#"base64decode("w6\nk/")"#, r#""é?""#),
            (r#"base64decode("YR==")"#, r#""a""#),
            (r#"base64decode("YQ")"#, "invalid"),
            (r#"base64decode("/w==")"#, "invalid"),
            ("base64encode(id)", "?string!"),
            (r#"base64gunzip(base64gzip("test"))"#, r#""test""#),
            (r#"base64gunzip("H4sIAAAAAAAA/ypJLS4BAAAA//8BAAD//wx+f9gEAAAA")"#, r#""test""#),
            (r#"base64gunzip("YQ==")"#, "invalid"),
            (r#"urlencode("a b+/é~*")"#, r#""a+b%2B%2F%C3%A9~%2A""#),
            (r#"urldecode("a+b%2B%C3%A9")"#, r#""a b+é""#),
            (r#"urldecode("%2")"#, "invalid"),
            (r#"textencodebase64("é€", "UTF-16LE")"#, r#""6QCsIA==""#),
            (r#"textencodebase64("a", "UTF-16")"#, r#""/v8AYQ==""#),
            (r#"textencodebase64("€", "windows-1252")"#, r#""gA==""#),
            (r#"textencodebase64("€", "latin1")"#, "invalid"),
            (r#"textdecodebase64("//5hAA==", "UTF-16")"#, r#""a""#),
            (r#"textdecodebase64("6Q==", "ISO-8859-1")"#, r#""é""#),
            (r#"textdecodebase64("6Q==", "US-ASCII")"#, "invalid"),
        ]);
    }

    #[test]
    fn csv_becomes_a_list_of_objects() {
        check(&[
            (
                r#"csvdecode("b,a\r\n1,\"x,\"\"y\"\"\"\n\n2, z")"#,
                r#"tolist([{a = "x,\"y\"", b = "1"}, {a = " z", b = "2"}])"#,
            ),
            (r#"csvdecode("a")"#, "tolist([])"),
            (r#"csvdecode("")"#, "invalid"),
            (r#"csvdecode("a,a")"#, "invalid"),
            (r#"csvdecode("a,b\n1")"#, "invalid"),
            (r#"csvdecode("a\nx\"y\"")"#, "invalid"),
            ("csvdecode(id)", "?any"),
            ("csvdecode(made_up)", "opaque"),
        ]);
    }
}
