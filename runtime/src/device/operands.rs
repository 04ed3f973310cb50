//! Finds data on the device for one kernel or library call, and brings back what must return.

use std::rc::Rc;

use super::backend::Address;
use super::deep_copy::Walk;
use super::device;
use super::kernel::Usage;
use super::mirror::Mirror;
use super::residence::{Datum, PRISTINE};
use crate::memory::Place;

/// Drop it once the work has been started.
#[derive(Default)]
pub(crate) struct Operands {
    /// Written data that the host reads with no hook, and so must get back at once.
    returns: Vec<(Datum, Rc<Mirror>)>,
    /// Mirrors of data in no allocation, which last for this work only.
    borrowed: Vec<Rc<Mirror>>,
    /// Counts the data that was sent because the host may change it unseen.
    pub(super) unhooked: usize,
    pub(super) walk: Walk,
}

impl Operands {
    /// The mirror that this use of `datum` sees: a directive's, or else a managed one.
    pub(super) fn mirror(&mut self, datum: &Datum, usage: Usage, name: &str) -> Rc<Mirror> {
        let label = || format!("`{name}`");
        let mirror = if let Some(mapped) = datum.residence().find(&datum.range) {
            datum.unstage();
            if usage.writes() {
                datum.residence().clear(PRISTINE);
            }
            if let Some(checks) = device().checks {
                checks.mapped(&mapped);
                if usage.writes() {
                    datum.residence().suspect();
                }
            }
            mapped
        } else if let Some(owner) = datum.hooked() {
            owner.manage(datum, usage, label)
        } else {
            self.send_and_return(datum, usage, label)
        };
        device().checks.inspect(|checks| checks.named(&mirror, name));
        mirror
    }

    fn send_and_return(
        &mut self,
        datum: &Datum,
        usage: Usage,
        name: impl Fn() -> String,
    ) -> Rc<Mirror> {
        self.unhooked += 1;
        let mirror = match &datum.place.owner {
            Some(owner) => {
                owner.distrust_mirror();
                owner.managed(name)
            }
            None => {
                let earlier = self.borrowed.iter().find(|mirror| mirror.covers(&datum.range));
                let mirror = earlier.cloned().unwrap_or_else(|| {
                    Rc::new(Mirror::new(datum.range.clone(), datum.place.info, name))
                });
                self.borrowed.push(mirror.clone());
                mirror
            }
        };
        mirror.upload(&datum.place);
        if usage.writes() {
            self.returns.push((datum.clone(), mirror.clone()));
        }
        mirror
    }

    /// The device address of the first element of `place`. It is null only if `place` is.
    pub(crate) fn address(&mut self, place: Place, is_written: bool, name: &str) -> Address {
        let base = place.base as usize;
        let usage = if is_written { Usage::Written } else { Usage::Read };
        match Datum::of(place) {
            Some(datum) => self.mirror(&datum, usage, name).address_of(base),
            None => stand_in(base),
        }
    }
}

/// The address for data that will not be touched.
pub(super) fn stand_in(base: usize) -> Address {
    if base == 0 { 0 } else { device().backend.context().partials }
}

impl Drop for Operands {
    fn drop(&mut self) {
        for (datum, mirror) in &self.returns {
            mirror.download(&datum.place);
        }
        if !self.returns.is_empty() {
            device().wait();
        }
    }
}
