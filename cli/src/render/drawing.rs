//! A step's instance graph as SVG: a card for each resource, in columns by dependency.
//!
//! In a large graph, only the resources that change or lead to a victim are drawn. That keeps a
//! module of eighty resources readable.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use tfchurn_check::picture::{Picture, PictureVertex};
use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::plan::Action;

use super::escape;

const CARD_WIDTH: usize = 236;
const COLUMN_GAP: usize = 64;
const ROW: usize = 20;
const CARD_GAP: usize = 14;
const MARGIN: usize = 8;
const MOST_ROWS: usize = 8;
const MOST_CARDS: usize = 60;
const LONGEST_TITLE: usize = 33;
const LONGEST_KEY: usize = 22;

pub fn colour(action: Option<Action>) -> &'static str {
    match action {
        None => "#eef0f3",
        Some(Action::Create) => "#bfe8c5",
        Some(Action::Update) => "#fdeaa7",
        Some(Action::Replace) => "#fbb4ae",
        Some(Action::Delete | Action::Forget) => "#d9c2e9",
        Some(Action::Read) => "#bfdcf5",
    }
}

/// The box for one resource, or for the edited inputs.
struct Card {
    title: String,
    rows: Vec<PictureVertex>,
    /// How many instances are left out for lack of room.
    hidden_rows: usize,
}

/// Shortens `text` from the front, since the end of an address is the most specific part.
fn tail(text: &str, most: usize) -> String {
    let excess = text.chars().count().saturating_sub(most);
    if excess == 0 {
        text.into()
    } else {
        "…".chars().chain(text.chars().skip(excess + 1)).collect()
    }
}

fn cards(picture: &Picture) -> Vec<Card> {
    let on_path = picture.edges.iter().filter(|(_, leads_to_victim)| **leads_to_victim).filter_map(
        |((from, _), _)| match from {
            PictureVertex::Instance(address) => Some(address),
            PictureVertex::Input(_) => None,
        },
    );
    let victims_and_causes: BTreeSet<&Address> = picture.victims.iter().chain(on_path).collect();
    // A sort key. Victims and the instances that lead to them come first, then instances that
    // change. `(true, true)` means neither.
    let sort_key = |address: &Address| {
        (
            !victims_and_causes.contains(address),
            picture.instances.get(address).is_none_or(Option::is_none),
        )
    };
    let mut resources: BTreeMap<&ResourceName, Vec<&Address>> = BTreeMap::new();
    picture
        .instances
        .keys()
        .for_each(|address| resources.entry(&address.resource).or_default().push(address));
    let is_small = resources.len() <= MOST_CARDS / 5;
    let mut resources: Vec<_> = resources
        .into_iter()
        .filter(|(_, all)| is_small || all.iter().any(|it| sort_key(it) != (true, true)))
        .collect();
    resources.sort_by_key(|(_, all)| all.iter().map(|it| sort_key(it)).min());
    let card = |(name, mut all): (&ResourceName, Vec<&Address>)| {
        all.sort_by_key(|it| sort_key(it));
        let hidden_rows = all.split_off(all.len().min(MOST_ROWS)).len();
        all.sort();
        Card {
            title: name.to_string(),
            rows: all.into_iter().cloned().map(PictureVertex::Instance).collect(),
            hidden_rows,
        }
    };
    let inputs: BTreeSet<&PictureVertex> = picture
        .edges
        .keys()
        .map(|(from, _)| from)
        .filter(|it| matches!(it, PictureVertex::Input(_)))
        .collect();
    let edit = (!inputs.is_empty()).then(|| Card {
        title: "the edit".into(),
        rows: inputs.into_iter().cloned().collect(),
        hidden_rows: 0,
    });
    edit.into_iter().chain(resources.into_iter().take(MOST_CARDS).map(card)).collect()
}

/// Assigns each card the column after that of its last dependency.
fn columns(cards: &[Card], edges: &[(usize, usize)]) -> Vec<usize> {
    let mut columns = vec![0; cards.len()];
    for _ in cards {
        edges.iter().filter(|(from, to)| from != to).for_each(|&(from, to)| {
            columns[to] = columns[to].max(columns[from] + 1).min(cards.len())
        });
    }
    columns
}

pub fn svg(picture: &Picture) -> String {
    let cards = cards(picture);
    let rows = cards.iter().enumerate().flat_map(|(at, card)| {
        card.rows.iter().enumerate().map(move |(row, vertex)| (vertex, (at, row)))
    });
    let rows: BTreeMap<&PictureVertex, (usize, usize)> = rows.collect();
    let ends = |(from, to): &(PictureVertex, Address)| {
        Some((*rows.get(from)?, *rows.get(&PictureVertex::Instance(to.clone()))?))
    };
    let mut edges: Vec<_> = picture
        .edges
        .iter()
        .filter_map(|(edge, leads_to_victim)| Some((*leads_to_victim, ends(edge)?)))
        .collect();
    edges.sort();
    let columns =
        columns(&cards, &edges.iter().map(|(_, (from, to))| (from.0, to.0)).collect::<Vec<_>>());
    let mut heights = vec![MARGIN; columns.iter().max().map_or(0, |last| last + 1)];
    let place = |(card, &column): (&Card, &usize)| {
        let top = heights[column];
        heights[column] +=
            (1 + card.rows.len() + usize::from(card.hidden_rows > 0)) * ROW + CARD_GAP;
        (MARGIN + column * (CARD_WIDTH + COLUMN_GAP), top)
    };
    let corners: Vec<(usize, usize)> = cards.iter().zip(&columns).map(place).collect();
    let (width, height) = (
        (heights.len() * (CARD_WIDTH + COLUMN_GAP) + 2 * MARGIN).saturating_sub(COLUMN_GAP),
        heights.iter().max().copied().unwrap_or(0),
    );

    let mut svg = format!(
        "<svg role=\"img\" aria-label=\"The instance graph\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">"
    );
    let middle = |(card, row): (usize, usize)| {
        (corners[card].0, corners[card].1 + (row + 1) * ROW + ROW / 2)
    };
    for (leads_to_victim, (from, to)) in edges {
        // Nearly everything depends on the edited inputs, so only their edges towards a victim are drawn.
        if !leads_to_victim && matches!(cards[from.0].rows[from.1], PictureVertex::Input(_)) {
            continue;
        }
        let ((x1, y1), (x2, y2)) = ((middle(from).0 + CARD_WIDTH, middle(from).1), middle(to));
        let (class, bend) = (if leads_to_victim { "path" } else { "edge" }, COLUMN_GAP * 2 / 3);
        _ = write!(
            svg,
            "<path class=\"{class}\" d=\"M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}\"/>",
            x1 + bend,
            x2.saturating_sub(bend)
        );
    }
    cards.iter().zip(corners).for_each(|(card, corner)| draw(&mut svg, card, corner, picture));
    svg + "</svg>"
}

fn draw(svg: &mut String, card: &Card, (x, top): (usize, usize), picture: &Picture) {
    let mut row = |at: usize, class: &str, fill: &str, whole: &str, left: &str, right: &str| {
        let (y, baseline) = (top + at * ROW, top + at * ROW + 14);
        _ = write!(
            svg,
            "<g class=\"{class}\"><title>{}</title><rect x=\"{x}\" y=\"{y}\" width=\"{CARD_WIDTH}\" height=\"{ROW}\" fill=\"{fill}\"/>\
             <text x=\"{}\" y=\"{baseline}\">{}</text><text x=\"{}\" y=\"{baseline}\" text-anchor=\"end\">{right}</text></g>",
            escape(whole),
            x + 6,
            escape(left),
            x + CARD_WIDTH - 6,
        );
    };
    row(0, "title", "#39414d", &card.title, &tail(&card.title, LONGEST_TITLE), "");
    for (at, vertex) in card.rows.iter().enumerate() {
        match vertex {
            PictureVertex::Input(name) => {
                row(at + 1, "", "#ffffff", name, &tail(name, LONGEST_TITLE), "")
            }
            PictureVertex::Instance(address) => {
                let action = picture.instances.get(address).copied().flatten();
                let keys: String = address
                    .module_keys
                    .iter()
                    .chain([&address.key])
                    .map(ToString::to_string)
                    .collect();
                let class = if picture.victims.contains(address) { "victim" } else { "" };
                let left = if keys.is_empty() { "•".into() } else { tail(&keys, LONGEST_KEY) };
                row(
                    at + 1,
                    class,
                    colour(action),
                    &address.to_string(),
                    &left,
                    &action.map(|it| it.to_string()).unwrap_or_default(),
                );
            }
        }
    }
    if card.hidden_rows > 0 {
        row(card.rows.len() + 1, "", "#ffffff", "", &format!("and {} more", card.hidden_rows), "");
    }
}
