//! The parts that machines are built from.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use tickwire_core::{
    BoundedQueue, Instant, QueueFull, Rate, RateLimiter, RttEstimator, Seq, Timers,
};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[test]
fn time_saturates_and_rounds_up() {
    assert_eq!(Instant::ZERO + Duration::from_nanos(1), Instant::from_micros(1));
    assert_eq!(Instant::from_secs(1) + Duration::MAX, Instant::from_micros(u64::MAX));
    assert_eq!(Instant::from_secs(1) - Instant::from_secs(2), Duration::ZERO);
    assert_eq!(Instant::from_secs(2) - Instant::from_millis(500), ms(1500));
}

#[test]
fn a_full_queue_hands_the_item_back_until_there_is_room() {
    let mut queue = BoundedQueue::new(10);
    assert_eq!(queue.push('a', 6), Ok(()));
    assert_eq!(queue.push('b', 5), Err(QueueFull('b')));
    assert_eq!(queue.push('b', usize::MAX), Err(QueueFull('b')));
    assert_eq!(queue.push('c', 4), Ok(()));
    assert_eq!((queue.pop(), queue.weight()), (Some('a'), 4));
    assert_eq!(queue.push('b', 5), Ok(()));
    assert_eq!([queue.pop(), queue.pop(), queue.pop()], [Some('c'), Some('b'), None]);
}

#[test]
fn a_limiter_allows_the_burst_then_the_rate() {
    let rate = Rate::new(ms(20), 200);
    let mut limiter = RateLimiter::default();
    let mut allowed_at = |now| (0..1000).filter(|_| limiter.allow(now, rate)).count();
    assert_eq!(allowed_at(Instant::ZERO), 200);
    assert_eq!(allowed_at(Instant::from_secs(1)), 50);
    assert_eq!(allowed_at(Instant::ZERO), 0);
    assert_eq!(allowed_at(Instant::from_secs(100)), 200);
    assert!(!limiter.is_rested(Instant::from_millis(103_999)));
    assert!(limiter.is_rested(Instant::from_secs(104)));
}

#[test]
fn a_burst_is_whole_when_the_interval_is_not_whole_microseconds() {
    let rate = Rate::new(Duration::from_secs(1) / 3, 5);
    let mut limiter = RateLimiter::default();
    assert_eq!((0..9).filter(|_| limiter.allow(Instant::ZERO, rate)).count(), 5);
}

#[test]
fn round_trips_are_smoothed() {
    let mut rtt = RttEstimator::default();
    assert_eq!(rtt.smoothed(), None);
    rtt.update(ms(80));
    assert_eq!(rtt.resend_after(), Some(ms(240)));
    rtt.update(ms(160));
    assert_eq!((rtt.latest(), rtt.smoothed()), (Some(ms(160)), Some(ms(90))));
    assert_eq!(rtt.resend_after(), Some(ms(290)));
}

proptest! {
    #[test]
    fn sequence_numbers_keep_their_order_across_the_wrap(back in 0..100u32, ahead in 1..=i32::MAX) {
        let old = Seq(u32::MAX - back);
        let new = Seq(old.0.wrapping_add(ahead as u32));
        prop_assert_eq!(new.since(old), ahead);
        prop_assert!(new.is_after(old) && !old.is_after(new) && !old.is_after(old));
    }

    #[test]
    fn timers_agree_with_a_plain_map(steps in prop::collection::vec((0..4u8, 0..6u8, 0..20u64), 0..80)) {
        let mut timers = Timers::default();
        let mut model = BTreeMap::new();
        for (step, key, at) in steps {
            let at = Instant::from_secs(at);
            match step {
                0 => {
                    timers.set(key, at);
                    model.insert(key, at);
                }
                1 => {
                    timers.set_no_later_than(key, at);
                    model.entry(key).and_modify(|old| *old = at.min(*old)).or_insert(at);
                }
                2 => {
                    timers.clear(key);
                    model.remove(&key);
                }
                _ => {
                    let first = model.iter().map(|(&key, &due)| (due, key)).min();
                    let due = first.filter(|&(due, _)| due <= at).map(|(_, key)| key);
                    prop_assert_eq!(timers.pop_due(at), due);
                    model.retain(|&key, _| Some(key) != due);
                }
            }
            prop_assert_eq!(timers.earliest(), model.values().min().copied());
        }
    }
}
