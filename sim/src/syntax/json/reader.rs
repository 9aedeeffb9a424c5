//! Reads JSON, keeping what a general reader drops: spans, order and repeated keys.

use std::borrow::Cow;

use crate::source::Span;
use crate::syntax::parser::{Lines, ParseResult, Parser, Placement, leading_name, normalized};
use crate::syntax::{Expr, ExprKind, Name, UnaryOperator};

pub(super) enum Json<'a> {
    /// A number, a boolean or null.
    Scalar(Expr),
    String(JsonString<'a>),
    Array(Vec<Json<'a>>, Span),
    Object(Vec<JsonMember<'a>>, Span),
}

/// A key and its value in an object.
pub(super) type JsonMember<'a> = (JsonString<'a>, Json<'a>);

pub(super) struct JsonString<'a> {
    pub text: Cow<'a, str>,
    /// The span of the string, with its quotes.
    pub span: Span,
    /// The file offset of each byte, for [`Placement::Scattered`]. Empty when the string has no escapes.
    offsets: Vec<u32>,
    /// How deeply the string is nested in the JSON. An expression that is parsed from the string starts
    /// at this depth, so that the limit on nesting covers both.
    depth: usize,
}

impl Json<'_> {
    pub fn span(&self) -> Span {
        match self {
            Json::Scalar(Expr { span, .. })
            | Json::String(JsonString { span, .. })
            | Json::Array(_, span)
            | Json::Object(_, span) => *span,
        }
    }

    /// The items of an array, or else the value itself.
    pub fn items(&self) -> &[Self] {
        if let Json::Array(items, _) = self { items } else { std::slice::from_ref(self) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Scalar(Expr { kind: ExprKind::Null, .. }))
    }
}

impl JsonString<'_> {
    pub fn to_name(&self) -> Name {
        Name { text: normalized(&self.text), span: self.span }
    }

    /// A parser of the string's content, whose spans point into the file.
    pub fn parser(&self) -> Parser<'_> {
        let placement = match self.offsets.as_slice() {
            [] => Placement::From(self.span.start + 1),
            offsets => Placement::Scattered(offsets),
        };
        Parser::new(&self.text, self.span.file, placement, self.depth)
    }
}

pub(super) fn read(mut parser: Parser<'_>) -> ParseResult<Json<'_>> {
    let root = value(&mut parser)?;
    match peek(&mut parser) {
        None => Ok(root),
        Some(_) => Err(parser.unexpected("the end of the text")),
    }
}

fn peek(parser: &mut Parser<'_>) -> Option<u8> {
    parser.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
    parser.byte(0)
}

fn value<'a>(parser: &mut Parser<'a>) -> ParseResult<Json<'a>> {
    match peek(parser) {
        Some(b'"') => string(parser, parser.depth.saturating_sub(1)).map(Json::String),
        Some(b'[') => list(parser, "[", item).map(|(items, span)| Json::Array(items, span)),
        Some(b'{') => list(parser, "{", member).map(|(members, span)| Json::Object(members, span)),
        Some(b'-' | b'0'..=b'9') => number(parser).map(Json::Scalar),
        _ => keyword(parser).map(Json::Scalar),
    }
}

fn list<'a, T>(
    parser: &mut Parser<'a>,
    opener: &'static str,
    element: fn(&mut Parser<'a>) -> ParseResult<T>,
) -> ParseResult<(Vec<T>, Span)> {
    let start = parser.at;
    let outer = parser.open(opener, Lines::Separate);
    let closer = Some(parser.bracket.closer());
    let mut elements = Vec::new();
    while peek(parser) != closer {
        if !elements.is_empty() && !parser.take(",") {
            return Err(parser.unexpected(if opener == "[" { "`,` or `]`" } else { "`,` or `}`" }));
        }
        let end = parser.at;
        if peek(parser) == closer {
            return Err(parser.fault(end - 1..end, "JSON allows no comma after the last item"));
        }
        elements.push(element(parser)?);
    }
    parser.at += 1;
    parser.bracket = outer;
    Ok((elements, parser.span(start..parser.at)))
}

fn item<'a>(parser: &mut Parser<'a>) -> ParseResult<Json<'a>> {
    parser.nested(value)
}

fn member<'a>(parser: &mut Parser<'a>) -> ParseResult<JsonMember<'a>> {
    if !parser.sees("\"") {
        return Err(parser.unexpected("a key in double quotes"));
    }
    let key = string(parser, parser.depth)?;
    peek(parser);
    if !parser.take(":") {
        return Err(parser.unexpected("`:` after the key"));
    }
    Ok((key, item(parser)?))
}

fn keyword(parser: &mut Parser<'_>) -> ParseResult<Expr> {
    let start = parser.at;
    let word = leading_name(parser.rest());
    let kind = match word {
        "null" => ExprKind::Null,
        "true" | "false" => ExprKind::Bool(word == "true"),
        _ => return Err(parser.unexpected("a JSON value")),
    };
    parser.at += word.len();
    Ok(parser.node(start, kind))
}

/// Parses a number. `-1` becomes the operator `-` applied to `1`, as it does in the native syntax.
fn number(parser: &mut Parser<'_>) -> ParseResult<Expr> {
    let start = parser.at;
    if !parser.take("-") {
        return magnitude(parser);
    }
    let magnitude = Box::new(parser.nested(magnitude)?);
    Ok(parser.node(start, ExprKind::Unary(UnaryOperator::Negate, magnitude)))
}

fn magnitude(parser: &mut Parser<'_>) -> ParseResult<Expr> {
    let start = parser.at;
    if !parser.byte(0).is_some_and(|byte| byte.is_ascii_digit()) {
        return Err(parser.unexpected("a digit"));
    }
    parser.skip_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'));
    parser.decimal_since(start)
}

fn string<'a>(parser: &mut Parser<'a>, depth: usize) -> ParseResult<JsonString<'a>> {
    let start = parser.at;
    parser.at += 1;
    let (mut text, mut offsets) = (Cow::Borrowed(""), Vec::new());
    loop {
        let run = parser.at;
        parser.skip_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
        text += &parser.text[run..parser.at];
        let stop = parser.at as u32;
        if parser.sees("\\") || !offsets.is_empty() {
            offsets.extend(run as u32..=stop);
        }
        match parser.byte(0) {
            Some(b'"') => break,
            Some(b'\\') => {
                text.to_mut().push(escape(parser)?);
                offsets.resize(text.len(), stop);
            }
            None | Some(b'\r' | b'\n') => {
                return Err(parser.fault(start..start + 1, "unclosed string"));
            }
            Some(_) => {
                let message = "a control character in a JSON string must be escaped";
                return Err(parser.stray_text().unwrap_or(parser.fault(parser.token(), message)));
            }
        }
    }
    parser.at += 1;
    Ok(JsonString { text, span: parser.span(start..parser.at), offsets, depth })
}

fn escape(parser: &mut Parser<'_>) -> ParseResult<char> {
    for (written, meant) in [("\\/", '/'), ("\\b", '\u{8}'), ("\\f", '\u{c}')] {
        if parser.take(written) {
            return Ok(meant);
        }
    }
    let start = parser.at;
    if !parser.take("\\u") {
        return parser.simple_escape();
    }
    let first = parser.hex_digits(start, 4)?;
    let between = parser.at;
    if (0xd800..0xdc00).contains(&first) && parser.take("\\u") {
        let pair = [first as u16, parser.hex_digits(between, 4)? as u16];
        if let Some(Ok(whole)) = char::decode_utf16(pair).next() {
            return Ok(whole);
        }
        parser.at = between;
    }
    // Half of a surrogate pair is not an error in Terraform, so it becomes U+FFFD.
    Ok(char::from_u32(first).unwrap_or(char::REPLACEMENT_CHARACTER))
}
