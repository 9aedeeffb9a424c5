//! Assertions that the fuzz targets share.

use tfchurn_sim::diagnostic::Diagnostic;

/// A diagnostic must point at whole characters of its file, or it cannot be shown.
pub fn assert_showable(diagnostic: &Diagnostic) {
    assert!(!diagnostic.to_string().is_empty());
    if let Some(place) = &diagnostic.place {
        assert!(place.file.text.get(place.range.clone()).is_some(), "{diagnostic:?}");
    }
}
