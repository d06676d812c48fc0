use alloc::collections::VecDeque;

/// A first-in, first-out queue that refuses what would take it past its limit.
///
/// The limit is on the sum of the items' weights: their bytes, say, or 1 each to limit their count.
#[derive(Clone, Debug)]
pub struct BoundedQueue<T> {
    items: VecDeque<(T, usize)>,
    weight: usize,
    limit: usize,
}

/// The item that a full [`BoundedQueue`] refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the queue is full")]
pub struct QueueFull<T>(pub T);

impl<T> BoundedQueue<T> {
    /// An empty queue that holds items up to a total weight of `limit`. It allocates as it fills.
    pub const fn new(limit: usize) -> Self {
        Self { items: VecDeque::new(), weight: 0, limit }
    }

    /// Adds `item` at the back, or hands it back if it does not fit.
    pub fn push(&mut self, item: T, weight: usize) -> Result<(), QueueFull<T>> {
        if weight > self.limit - self.weight {
            return Err(QueueFull(item));
        }
        self.weight += weight;
        self.items.push_back((item, weight));
        Ok(())
    }

    /// Takes the oldest item.
    pub fn pop(&mut self) -> Option<T> {
        let (item, weight) = self.items.pop_front()?;
        self.weight -= weight;
        Some(item)
    }

    /// The oldest item.
    pub fn front_mut(&mut self) -> Option<&mut T> {
        self.items.front_mut().map(|(item, _)| item)
    }

    /// The total weight of the items.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Whether the queue holds no item.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}
