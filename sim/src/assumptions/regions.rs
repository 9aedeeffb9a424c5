//! Adapts a data source's placeholder result to the provider's region and to its `filter` blocks.

use crate::provider::TypeFacts;
use crate::value::{Text, Value, is_made_up};

/// Returns `result` with the placeholder region replaced by the configured one, and its lists
/// narrowed to the elements that a filter names. A `region` in `arguments` overrides the provider's
/// `region`.
pub fn fit(result: Value, facts: &TypeFacts, arguments: &Value, region: Option<&Value>) -> Value {
    let (Some(placeholder_region), Some(map)) = (&facts.region, result.as_map()) else {
        return result;
    };
    let region = arguments.get("region").filter(|it| !it.is_null()).or(region);
    let region = region.and_then(Value::as_str).filter(|it| !it.is_empty() && !is_made_up(it));
    let is_placeholder = |name: &str| {
        facts.returns.contains_key(name) && arguments.get(name).is_none_or(Value::is_null)
    };
    let in_region = |(name, value): (&Text, &Value)| match region.filter(|_| is_placeholder(name)) {
        Some(region) => replaced(value, placeholder_region, region),
        None => value.clone(),
    };
    let mut values: Vec<Value> = map.entries().map(in_region).collect();
    let filters = arguments.get("filter").map_or(&[][..], Value::children);
    let wanted: Vec<&Value> =
        filters.iter().filter_map(|it| it.get("values")).flat_map(Value::children).collect();
    let lists =
        || map.keys().iter().enumerate().filter(|(_, name)| is_placeholder(name)).map(|(at, _)| at);
    // The lists are parallel, like the names and ids of zones, so all keep the same positions.
    let items = lists().flat_map(|at| values[at].children().iter().enumerate());
    let kept: Vec<usize> = items.filter(|(_, it)| wanted.contains(it)).map(|(at, _)| at).collect();
    for at in lists().filter(|_| !kept.is_empty()) {
        if let Some(list) = values[at].as_seq() {
            let items = list.items().iter().enumerate().filter(|(at, _)| kept.contains(at));
            values[at] = list.with_items(items.map(|(_, it)| it.clone()).collect());
        }
    }
    map.with_values(values)
}

fn replaced(value: &Value, placeholder_region: &str, region: &str) -> Value {
    match value.as_str() {
        Some(text) => Value::string(&text.replace(placeholder_region, region)),
        None => value.map_children(|it| replaced(it, placeholder_region, region)),
    }
}
