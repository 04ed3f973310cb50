//! OpenACC's data directives. Each method is one clause for one variable.

use std::rc::Rc;

use super::mirror::Mirror;
use super::residence::{Datum, PRISTINE, begin_staging, end_staging};
use super::{device, fail, here};
use crate::failure::{Site, argument_at};
use crate::memory::{Data, Place};

/// A variable in a clause.
struct Named {
    datum: Datum,
    site: Site,
}

impl Named {
    /// A hand-written deep copy makes thousands of these, so they are built where they are used.
    #[inline(always)]
    #[track_caller]
    fn new(data: &dyn Data) -> Self {
        Self { datum: Datum::unmeasured(data.place()), site: here() }
    }

    /// Whether a clause acts on it: none does on absent, empty or CUDA Fortran device data.
    #[inline]
    fn is_acted_on(&mut self) -> bool {
        if !self.datum.place.descriptor.is_null() {
            super::prefetch::after_clause(self.datum.place.descriptor);
        }
        self.datum.measure() && !self.datum.residence().prefers_device.get()
    }

    fn name(&self) -> String {
        argument_at(self.site).map_or("the data".into(), |name| format!("`{name}`"))
    }

    #[cold]
    fn fail(&self, code: &str, problem: &str) -> ! {
        let message = format!("{} {problem}", self.name());
        device().checks.inspect(|checks| checks.fault_at(code, self.site, &message));
        fail(message)
    }

    #[inline]
    fn find(&self) -> Option<Rc<Mirror>> {
        let mirror = self.datum.residence().find(&self.datum.range)?;
        if !mirror.covers(&self.datum.range) {
            self.fail("partly-present", "is only partly present on the device");
        }
        // A kernel that names the whole array means the part that was named last.
        let mut mapped = self.datum.residence().mapped.borrow_mut();
        if let Some(position) = mapped.iter().rposition(|other| Rc::ptr_eq(other, &mirror)) {
            mapped[position..].rotate_left(1);
        }
        Some(mirror)
    }

    fn require(&self) -> Rc<Mirror> {
        self.find().unwrap_or_else(|| self.fail("absent-data", "is not present on the device"))
    }

    /// Its mirror, and whether that is new.
    #[inline]
    fn find_or_create(&self) -> (Rc<Mirror>, bool) {
        self.find().map(|mirror| (mirror, false)).unwrap_or_else(|| {
            let Datum { place, range, .. } = &self.datum;
            let create = || Rc::new(Mirror::new(range.clone(), place.info, || self.name()));
            (self.adopt(self.datum.take_managed().unwrap_or_else(create)), true)
        })
    }

    #[inline]
    fn adopt(&self, mirror: Rc<Mirror>) -> Rc<Mirror> {
        self.datum.place.owner.iter().filter(|_| self.datum.place.rank == 0).for_each(|o| o.list());
        self.datum.residence().mapped.borrow_mut().push(mirror.clone());
        device().epoch.set(device().epoch.get() + 1);
        mirror
    }

    #[inline]
    fn release(&self, mirror: &Rc<Mirror>) {
        self.datum.residence().mapped.borrow_mut().retain(|other| !Rc::ptr_eq(other, mirror));
        self.datum.residence().clear(PRISTINE);
        device().epoch.set(device().epoch.get() + 1);
    }

    fn zero(&self, mirror: &Mirror) {
        self.datum.residence().clear(PRISTINE);
        let zeros = vec![0u8; mirror.host.len()];
        mirror.claim(&mirror.host);
        // SAFETY: both hold this many bytes, and `claim` has made way.
        unsafe {
            device().upload(mirror.address_of(mirror.host.start), zeros.as_ptr(), zeros.len())
        };
        mirror.note_batch();
    }
}

fn is_unreferenced(mirror: &Mirror) -> bool {
    mirror.structured.get() == 0 && mirror.dynamic.get() == 0
}

struct Held {
    named: Named,
    mirror: Rc<Mirror>,
    is_new: bool,
    copies_out: bool,
}

/// A `data` region, or the clauses of a compute construct or `declare`. It ends when dropped.
#[derive(Default)]
#[must_use]
pub struct Region(Vec<Held>);

pub fn data() -> Region {
    Region::default()
}

impl Region {
    #[track_caller]
    fn hold(mut self, data: &dyn Data, start: Start, copies_out: bool) -> Self {
        let mut named = Named::new(data);
        if !named.is_acted_on() {
            return self;
        }
        let (mirror, is_new) = match start {
            Start::Present => (named.require(), false),
            Start::IfPresent => match named.find() {
                Some(mirror) => (mirror, false),
                None => return self,
            },
            _ => named.find_or_create(),
        };
        // Clauses of one directive act together, as in `create(a) copyin(a)`.
        if is_new || self.0.iter().any(|held| held.is_new && Rc::ptr_eq(&held.mirror, &mirror)) {
            start.fill(&named, &mirror);
        }
        mirror.structured.set(mirror.structured.get() + 1);
        self.0.push(Held { named, mirror, is_new, copies_out });
        self
    }

    /// Keeps the data until it is deallocated, as `declare` does for module variables.
    pub fn keep(mut self) {
        self.0.clear();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Copied,
    Undefined,
    Zeroed,
    Present,
    IfPresent,
}

impl Start {
    #[inline]
    fn fill(self, named: &Named, mirror: &Mirror) {
        match self {
            Self::Copied => named.datum.upload_to(mirror),
            Self::Zeroed => named.zero(mirror),
            _ => {}
        }
    }
}

macro_rules! clauses {
    ($directive:ident.$method:ident: $($name:ident($($argument:expr),*),)*) => {
        impl $directive {$(
            #[inline]
            #[track_caller]
            pub fn $name(self, data: &dyn Data) -> Self {
                self.$method(data, $($argument),*)
            }
        )*}
    };
}

clauses! { Region.hold:
    copy(Start::Copied, true),
    copy_in(Start::Copied, false),
    copy_out(Start::Undefined, true),
    copy_out_zeroed(Start::Zeroed, true),
    create(Start::Undefined, false),
    create_zeroed(Start::Zeroed, false),
    present(Start::Present, false),
    no_create(Start::IfPresent, false),
}

impl Drop for Region {
    fn drop(&mut self) {
        self.0.iter().for_each(|held| held.mirror.structured.set(held.mirror.structured.get() - 1));
        let mut waits = false;
        for Held { named, mirror, copies_out, .. } in &self.0 {
            let mapped = &named.datum.residence().mapped;
            let is_live = mapped.borrow().iter().any(|other| Rc::ptr_eq(other, mirror));
            if is_live
                && is_unreferenced(mirror)
                && !named.datum.retain(mirror, *copies_out)
                && *copies_out
            {
                super::SITE.set(named.site);
                waits |= named.datum.download_from(mirror);
            }
        }
        for held in self.0.iter().filter(|held| is_unreferenced(&held.mirror)) {
            held.named.release(&held.mirror);
        }
        if waits {
            device().wait();
        }
    }
}

/// `enter data`
pub struct Enter;

pub fn enter() -> Enter {
    Enter
}

impl Enter {
    #[track_caller]
    fn map(self, data: &dyn Data, start: Start) -> Self {
        let mut named = Named::new(data);
        if named.is_acted_on() {
            let (mirror, is_new) = named.find_or_create();
            if is_new {
                start.fill(&named, &mirror);
            }
            mirror.dynamic.set(mirror.dynamic.get() + 1);
        }
        self
    }

    /// `acc_map_data`: makes `memory`, which is device data, the mirror of `data`.
    #[track_caller]
    pub(crate) fn alias(self, data: &dyn Data, memory: Place) {
        let mut named = Named::new(data);
        if !named.is_acted_on() {
            return;
        }
        if named.find().is_some() {
            named.fail("already-present", "is already present on the device");
        }
        let address = super::Operands::default().address(memory, true, "the device memory");
        named.adopt(Rc::new(Mirror::over(named.datum.range.clone(), address))).dynamic.set(1);
    }
}

clauses! { Enter.map:
    copy_in(Start::Copied),
    create(Start::Undefined),
    create_zeroed(Start::Zeroed),
}

/// `exit data`
pub struct Exit {
    finalizes: bool,
}

pub fn exit() -> Exit {
    Exit { finalizes: false }
}

impl Exit {
    pub fn finalize(self) -> Self {
        Self { finalizes: true }
    }

    #[track_caller]
    fn unmap(self, data: &dyn Data, copies_out: bool) -> Self {
        let mut named = Named::new(data);
        if !named.is_acted_on() {
            return self;
        }
        let Some(mirror) = named.datum.residence().find(&named.datum.range) else { return self };
        let count = if self.finalizes { 0 } else { mirror.dynamic.get().saturating_sub(1) };
        mirror.dynamic.set(count);
        if is_unreferenced(&mirror) {
            if !named.datum.retain(&mirror, copies_out)
                && copies_out
                && named.datum.download_from(&mirror)
            {
                device().wait();
            }
            named.release(&mirror);
        }
        self
    }
}

clauses! { Exit.unmap:
    copy_out(true),
    delete(false),
}

/// `update`
pub struct Update {
    if_present: bool,
}

pub fn update() -> Update {
    Update { if_present: false }
}

impl Update {
    pub fn if_present(self) -> Self {
        Self { if_present: true }
    }

    #[track_caller]
    fn transfer(self, data: &dyn Data, to_host: bool) -> Self {
        let mut named = Named::new(data);
        if !named.is_acted_on() {
            return self;
        }
        let datum = &named.datum;
        // Deep copy keeps a component current by itself when no directive has mapped it.
        let is_component = !datum.place.descriptor.is_null()
            && crate::memory::Allocation::containing(datum.place.descriptor.cast()).is_some();
        let is_optional = self.if_present || is_component || datum.is_managed();
        let Some(mirror) = (if is_optional { named.find() } else { Some(named.require()) }) else {
            return self;
        };
        datum.unstage();
        if !to_host {
            datum.upload_to(&mirror);
        } else if datum.download_from(&mirror) {
            device().wait();
        }
        self
    }
}

clauses! { Update.transfer:
    host(true),
    device(false),
}

/// A `host_data` region. It ends when dropped.
#[must_use]
pub struct HostData {
    if_present: bool,
    staged: usize,
}

pub fn host_data() -> HostData {
    HostData { if_present: false, staged: 0 }
}

impl HostData {
    pub fn if_present(mut self) -> Self {
        self.if_present = true;
        self
    }

    #[track_caller]
    pub fn use_device(mut self, data: &dyn Data) -> Self {
        let mut named = Named::new(data);
        if !named.is_acted_on() {
            return self;
        }
        let datum = &named.datum;
        match datum.residence().find(&datum.range) {
            Some(mirror) if datum.place.info.links.is_empty() => {
                begin_staging(named.datum, mirror);
                self.staged += 1;
            }
            None if !self.if_present && !datum.is_managed() => drop(named.require()),
            _ => {}
        }
        self
    }
}

impl Drop for HostData {
    fn drop(&mut self) {
        (0..self.staged).for_each(|_| end_staging());
    }
}

/// Whether a directive has put all of `data` on the device.
pub(crate) fn is_present(place: Place) -> bool {
    Datum::of(place).is_none_or(|datum| {
        let mirror = datum.residence().find(&datum.range);
        datum.prefers_device() || mirror.is_some_and(|mirror| mirror.covers(&datum.range))
    })
}

/// `wait`
#[track_caller]
pub fn wait() {
    here();
    super::finish();
}

/// `init`
#[track_caller]
pub fn init() {
    here();
    device();
}

/// Whether a device number means this process's one device. Under a launcher any does, since each
/// rank has been given its GPU already.
pub(crate) fn is_own_number(number: i64) -> bool {
    number == 0 || number > 0 && crate::bridge::launcher::local_rank().is_some()
}

/// `set device_num`. OpenACC leaves the numbers of absent devices to the implementation, and older
/// programs count from 1, so they mean the same device.
#[track_caller]
pub fn select(number: impl crate::memory::Int) {
    static WARNING: std::sync::Once = std::sync::Once::new();
    here();
    if number.wide() > 0 && !is_own_number(number.wide()) {
        WARNING.call_once(|| {
            eprintln!(
                "fortlift: there is no device {}, so device 0 is used; choose a GPU with CUDA_VISIBLE_DEVICES",
                number.wide()
            );
        });
    }
}
