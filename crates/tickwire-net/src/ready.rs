//! Tells one task which of its many sockets need attention, in the order they asked.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Wake, Waker};

#[derive(Default)]
pub(crate) struct ReadyQueue(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    tickets: VecDeque<Arc<Ticket>>,
    task: Option<Waker>,
}

struct Ticket {
    id: u64,
    is_queued: AtomicBool,
    queue: Weak<Mutex<State>>,
}

impl ReadyQueue {
    /// A waker that queues `id`, once however often it is woken.
    pub(crate) fn waker(&self, id: u64) -> Waker {
        Arc::new(Ticket { id, is_queued: AtomicBool::new(false), queue: Arc::downgrade(&self.0) })
            .into()
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).tickets.is_empty()
    }

    /// The id that has waited longest. If there is none, `task` is woken when one comes.
    pub(crate) fn pop(&self, task: &Waker) -> Option<u64> {
        let mut state = lock(&self.0);
        let Some(ticket) = state.tickets.pop_front() else {
            state.task = Some(task.clone());
            return None;
        };
        ticket.is_queued.swap(false, Ordering::AcqRel);
        Some(ticket.id)
    }
}

impl Wake for Ticket {
    fn wake(self: Arc<Self>) {
        if !self.is_queued.swap(true, Ordering::AcqRel)
            && let Some(queue) = self.queue.upgrade()
        {
            let mut state = lock(&queue);
            state.tickets.push_back(self);
            let task = state.task.take();
            drop(state);
            task.into_iter().for_each(Waker::wake);
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
