//! Taking samples.

use std::time::{Duration, Instant};

/// Takes one sample, given the number of the round. `None` stands for a peer that is not installed.
pub type Sampler<'a> = Option<Box<dyn FnMut(usize) -> Duration + 'a>>;

/// The median of each sampler. They take turns, so that a busy moment costs them all alike.
/// Round 0 warms up, and is not counted.
pub fn medians<const N: usize>(rounds: usize, mut samplers: [Sampler<'_>; N]) -> [Option<Duration>; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for (sampler, samples) in samplers.iter_mut().zip(&mut samples) {
            samples.extend(sampler.as_mut().map(|sample| sample(round)).filter(|_| round > 0));
        }
    }
    samples.map(|mut samples| {
        samples.sort();
        samples.get(samples.len() / 2).copied()
    })
}

pub fn sampler<'a>(sample: impl FnMut(usize) -> Duration + 'a) -> Sampler<'a> {
    Some(Box::new(sample))
}

/// How long `work` takes. Dropping its result is not counted.
pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    let _result = work();
    started.elapsed()
}
