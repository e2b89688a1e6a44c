//! Finding the task at which a stack stops passing.

use hub_core::Result;

/// A prefix that passed, and the next longer one, which did not. Each has what its run gave.
pub struct Boundary<P, F> {
    /// Its length is the index of the culprit, if there is one. `None` if not even the first passed.
    pub passed: Option<(usize, P)>,
    pub failed: Option<F>,
}

/// Tries the whole stack of `len`, and if that fails, halves its way to a task whose addition makes
/// a passing stack fail. Of two that fail only together, that is the later.
pub fn boundary<P, F>(
    len: usize,
    mut try_first: impl FnMut(usize) -> Result<Result<P, F>>,
) -> Result<Boundary<P, F>> {
    let mut found = Boundary { passed: None, failed: None };
    let (mut passes, mut fails, mut next) = (0, len + 1, len);
    while passes + 1 < fails {
        match try_first(next)? {
            Ok(run) => (passes, found.passed) = (next, Some((next, run))),
            Err(run) => (fails, found.failed) = (next, Some(run)),
        }
        next = passes.midpoint(fails);
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// A later task may mend what an earlier one broke, so any prefix may pass or fail.
        #[test]
        fn what_lands_passed_and_the_culprit_failed_on_exactly_that(passes in prop::collection::vec(any::<bool>(), 1..100)) {
            let mut runs = 0;
            let found = boundary(passes.len(), |len| {
                runs += 1;
                Ok(if passes[len - 1] { Ok(len) } else { Err(len) })
            }).unwrap();

            let (landing, run) = found.passed.unwrap_or_default();
            prop_assert!(landing == run && (landing == 0 || passes[landing - 1]));
            prop_assert_eq!(found.failed, (landing < passes.len()).then_some(landing + 1));
            let halvings = if passes[passes.len() - 1] { 0 } else { passes.len().next_power_of_two().ilog2() };
            prop_assert!(runs <= 1 + halvings);
        }
    }
}
