//! Type unification: finding one type to which several others all convert, as the two results of
//! a conditional must.

use std::sync::Arc;

use super::{ObjectType, Type};

/// The most specific type to which each of `types` converts, if there is one. Mixed primitives
/// unify to `string` if one of them is a string, and `any` takes the type of the others.
pub fn unify<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let mut concrete_types: Vec<&Type> =
        types.into_iter().filter(|ty| !matches!(ty, Type::Any)).collect();
    concrete_types.dedup();
    let all = |test: fn(&Type) -> bool| concrete_types.iter().all(|ty| test(ty));
    let some = |test: fn(&Type) -> bool| concrete_types.iter().any(|ty| test(ty));
    let parts_unified =
        || unify(concrete_types.iter().flat_map(|ty| ty.parts()).collect::<Vec<_>>());
    match concrete_types[..] {
        [] => Some(Type::Any),
        [only] => Some(only.clone()),
        _ if all(Type::is_primitive) => some(|ty| *ty == Type::String).then_some(Type::String),
        _ if all(|ty| matches!(ty, Type::Map(_) | Type::Object(_))) => {
            unify_by_member(&concrete_types).or_else(|| parts_unified().map(Type::map))
        }
        _ if all(|ty| matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))) => {
            if !some(|ty| matches!(ty, Type::Set(_))) {
                return unify_by_member(&concrete_types)
                    .or_else(|| parts_unified().map(Type::list));
            }
            // At least one type is a set. If another is a list, the result is a list, and only the lists
            // decide its element type. Otherwise the result is a set, and only the sets decide it.
            let has_list = some(|ty| matches!(ty, Type::List(_)));
            let deciding_types =
                concrete_types.iter().filter(|ty| !has_list || matches!(ty, Type::List(_)));
            let element = unify(deciding_types.filter_map(|ty| ty.element()).collect::<Vec<_>>());
            parts_unified().and(element).map(if has_list { Type::list } else { Type::set })
        }
        _ => None,
    }
}

/// Unifies objects with the same keys, or tuples of the same length, member by member.
fn unify_by_member(types: &[&Type]) -> Option<Type> {
    let first = types.first()?;
    let same_shape = types.iter().all(|ty| match (first, ty) {
        (Type::Object(a), Type::Object(b)) => a.keys == b.keys,
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        _ => false,
    });
    if !same_shape {
        return None;
    }
    let member = |at: usize| unify(types.iter().map(|ty| &ty.parts()[at]).collect::<Vec<_>>());
    let members = (0..first.parts().len()).map(member).collect::<Option<Vec<_>>>()?;
    Some(match first {
        Type::Object(object) => {
            Type::Object(Arc::new(ObjectType { keys: object.keys.clone(), types: members }))
        }
        _ => Type::tuple(members),
    })
}
