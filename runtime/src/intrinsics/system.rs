//! Clocks, the command line and the environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use super::reductions::{Given, given};
use crate::device;
use crate::failure::fail;
use crate::memory::{Data, Place, text};

/// An optional argument to write, if it is present.
#[track_caller]
pub(super) fn wanted(argument: Given) -> Option<Place> {
    argument.map(|data| data.place()).filter(|place| !place.base.is_null()).map(Place::for_writing)
}

#[track_caller]
fn give_integer(argument: Given, value: i64) {
    wanted(argument).iter().for_each(|place| place.set_integer_at(place.base, value));
}

#[track_caller]
fn give_text(argument: Given, value: &[u8]) {
    wanted(argument).iter().for_each(|place| place.assign(&text(value).place()));
}

#[track_caller]
fn trimmed(data: &dyn Data) -> OsString {
    let place = data.place().for_reading();
    OsStr::from_bytes(place.bytes_at(place.base).trim_ascii_end()).to_owned()
}

/// Reads a clock once the kernels that have been launched are done, so that timings are true.
pub(crate) fn clock(id: libc::clockid_t) -> Duration {
    device::finish();
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call.
    unsafe { libc::clock_gettime(id, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[track_caller]
pub fn cpu_time(time: &dyn Data) {
    let time = time.place().for_writing();
    time.set_real_at(time.base, clock(libc::CLOCK_PROCESS_CPUTIME_ID).as_secs_f64());
}

/// Counts nanoseconds if every argument has 8 bytes, and else milliseconds.
#[track_caller]
pub fn system_clock(count: Given, count_rate: Given, count_max: Given) {
    let is_wide = [count, count_rate, count_max]
        .into_iter()
        .filter_map(wanted)
        .all(|place| place.element_bytes >= 8);
    let now = clock(libc::CLOCK_MONOTONIC);
    let (ticks, rate, largest) = match is_wide {
        true => (now.as_nanos(), 1_000_000_000, i64::MAX),
        false => (now.as_millis(), 1000, i32::MAX.into()),
    };
    give_integer(count, ticks as i64 & largest);
    give_integer(count_rate, rate);
    give_integer(count_max, largest);
}

#[track_caller]
pub fn date_and_time(date: Given, time: Given, zone: Given, values: Given) {
    let now = clock(libc::CLOCK_REALTIME);
    // SAFETY: `tm` is plain data, and both pointers are valid for the call.
    let local = unsafe {
        let mut local = std::mem::zeroed::<libc::tm>();
        libc::localtime_r(&(now.as_secs() as libc::time_t), &mut local);
        local
    };
    let (offset, milliseconds) = (local.tm_gmtoff as i32 / 60, now.subsec_millis() as i32);
    let all = [
        local.tm_year + 1900,
        local.tm_mon + 1,
        local.tm_mday,
        offset,
        local.tm_hour,
        local.tm_min,
        local.tm_sec,
        milliseconds,
    ];
    let [year, month, day, _, hour, minute, second, _] = all;
    give_text(date, format!("{year:04}{month:02}{day:02}").as_bytes());
    give_text(time, format!("{hour:02}{minute:02}{second:02}.{milliseconds:03}").as_bytes());
    give_text(zone, format!("{:+05}", offset / 60 * 100 + offset % 60).as_bytes());
    if let Some(values) = wanted(values) {
        values
            .addresses()
            .zip(all)
            .for_each(|(address, value)| values.set_integer_at(address, value.into()));
    }
}

#[track_caller]
pub fn sleep(seconds: &dyn Data) {
    std::thread::sleep(Duration::from_secs(seconds.place().for_reading().integer().max(0) as u64));
}

pub fn command_argument_count() -> i32 {
    std::env::args_os().len() as i32 - 1
}

/// Gives a string that may be missing, its length, and a status: -1 if it was cut short.
#[track_caller]
fn give_found(found: Option<OsString>, [value, length, status]: [Given; 3], missing: i64) {
    let bytes = found.as_deref().map_or(&[][..], OsStr::as_bytes);
    let is_cut = wanted(value).is_some_and(|value| value.element_bytes < bytes.len());
    give_text(value, bytes);
    give_integer(length, bytes.len() as i64);
    give_integer(status, if found.is_none() { missing } else { -i64::from(is_cut) });
}

#[track_caller]
pub fn get_command_argument(number: &dyn Data, value: Given, length: Given, status: Given) {
    let number = usize::try_from(number.place().for_reading().integer()).ok();
    give_found(
        number.and_then(|number| std::env::args_os().nth(number)),
        [value, length, status],
        42,
    );
}

#[track_caller]
pub fn get_command(command: Given, length: Given, status: Given) {
    let line = std::env::args_os().collect::<Vec<_>>().join(OsStr::new(" "));
    give_found(Some(line), [command, length, status], 42);
}

#[track_caller]
pub fn get_environment_variable(
    name: &dyn Data,
    value: Given,
    length: Given,
    status: Given,
    _trim_name: Given,
) {
    give_found(std::env::var_os(trimmed(name)), [value, length, status], 1);
}

#[track_caller]
pub fn execute_command_line(
    command: &dyn Data,
    wait: Given,
    exitstat: Given,
    cmdstat: Given,
    cmdmsg: Given,
) {
    crate::io::flush_all();
    let mut line = trimmed(command);
    let waits = given(wait).is_none_or(|wait| wait.integer() != 0);
    if !waits {
        line.push(" &");
    }
    let code = std::process::Command::new("/bin/sh")
        .arg("-c")
        .arg(line)
        .status()
        .ok()
        .map(|status| status.code().unwrap_or(1));
    code.filter(|_| waits).into_iter().for_each(|code| give_integer(exitstat, code.into()));
    let is_invalid = matches!(code, None | Some(126 | 127));
    if is_invalid && wanted(cmdstat).is_none() {
        fail("`execute_command_line` was given an invalid command line");
    }
    give_integer(cmdstat, if is_invalid { 3 } else { 0 });
    give_text(cmdmsg.filter(|_| is_invalid), b"Invalid command line");
}
