//! Namelist input and output.

use super::error::*;
use super::item::{Item, for_each_item};
use super::list::{self, ListInput};
use super::namelist_object::{lower_case, resolve};
use super::records::Records;
use crate::memory::{Category, Dim, Place};

pub type Members = [(&'static str, Place)];

fn items(place: &Place) -> Outcome<Vec<Item>> {
    let mut items = Vec::new();
    for_each_item(place, &mut |item| {
        items.push(item);
        Ok(())
    })?;
    Ok(items)
}

pub fn write(records: &mut Records, group: &str, members: &Members) -> Outcome {
    records.modes.delimiter.get_or_insert(Some(b'"'));
    records.write(format!("&{}", group.to_uppercase()).as_bytes())?;
    members
        .iter()
        .try_for_each(|(name, place)| write_object(records, &name.to_uppercase(), place))?;
    new_line(records)?;
    records.write(b" /")
}

/// A single string takes the whole group.
fn new_line(records: &mut Records) -> Outcome {
    if records.is_last_string() { records.write(b" ") } else { records.write_record() }
}

fn write_object(records: &mut Records, name: &str, place: &Place) -> Outcome {
    if place.info.category == Category::Derived {
        for (position, record) in place.elements().iter().enumerate() {
            let mut rest = position as i64;
            let subscript = |dim: &Dim| {
                let subscript = dim.lower + rest % dim.extent;
                rest /= dim.extent;
                subscript.to_string()
            };
            let subscripts = place.dims().iter().map(subscript).collect::<Vec<_>>().join(",");
            let name =
                if place.rank == 0 { name.to_owned() } else { format!("{name}({subscripts})") };
            for member in place.info.members {
                write_object(
                    records,
                    &format!("{name}%{}", member.name.to_uppercase()),
                    &record.member(member),
                )?;
            }
        }
        return Ok(());
    }
    new_line(records)?;
    records.write(format!(" {name}=").as_bytes())?;
    let is_bare =
        place.info.category == Category::Character && records.modes.delimiter == Some(None);
    for (position, run) in
        items(place)?.chunk_by(|one, next| one.bytes() == next.bytes()).enumerate()
    {
        let (item, mut field) = (run[0], Vec::new());
        list::value(&mut field, item, records.modes);
        if item.category == Category::Integer || item.category == Category::Real && run.len() > 1 {
            field = field.trim_ascii().to_vec();
            field.resize(list::width(item), b' ');
        }
        if run.len() > 1 {
            records.write(format!(" {}*", run.len()).as_bytes())?;
        }
        field.extend((!is_bare).then_some(records.modes.separator()));
        records.write(&field)?;
        if position % 6 == 4 {
            if records.modes.delimiter == Some(None) {
                records.write(&[records.modes.separator()])?;
            }
            new_line(records)?;
            records.write(b" ")?;
        }
    }
    Ok(())
}

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$".contains(byte)
}

pub fn take_name(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| is_name(byte)).count())
}

/// The length of the `name(1)%part =` that starts `text`, if one does. The `=` may be on a later line.
fn designator_length(text: &[u8]) -> Option<usize> {
    text.first().filter(|first| first.is_ascii_alphabetic())?;
    let mut depth = 0;
    let is_part = |byte: &&u8| {
        depth += i32::from(**byte == b'(');
        let is_inside = depth > 0;
        depth -= i32::from(**byte == b')');
        is_inside || is_name(byte) || **byte == b'%'
    };
    let mut length = text.iter().take_while(is_part).count();
    let rest = text[length..].trim_ascii_start();
    if rest.first() == Some(&b'(') {
        length = text.len() - rest.len() + rest.iter().position(|byte| *byte == b')')? + 1;
    }
    (text[length..].trim_ascii_start().first() == Some(&b'=')).then_some(length)
}

pub fn read(records: &mut Records, group: &str, members: &Members) -> Outcome {
    let mut input = ListInput::for_namelist();
    loop {
        let is_start = matches!(input.peek(records)?, b'&' | b'$');
        records.column += 1;
        if is_start && take_name(records.rest()).0.eq_ignore_ascii_case(group.as_bytes()) {
            break;
        }
    }
    records.column += group.len();
    loop {
        match input.peek(records)? {
            b'/' => return Ok(()),
            b'&' | b'$' => {
                let word = take_name(&records.rest()[1..]).0;
                return match word.is_empty() || word.eq_ignore_ascii_case(b"end") {
                    true => Ok(()),
                    false => error(BAD_VALUE, "namelist not terminated with / or &end"),
                };
            }
            b',' | b';' => records.column += 1,
            b'=' => return error(BAD_VALUE, "namelist read: misplaced = sign"),
            _ => {
                let designator = take_designator(records)?;
                let targets = resolve(&designator, members)?;
                let name = lower_case(take_name(&designator).0);
                if input.peek(records)? != b'=' {
                    let message = format!("Equal sign must follow namelist object name {name}");
                    return error(BAD_VALUE, message);
                }
                records.column += 1;
                input.start_values();
                let targets = targets.iter().map(items).collect::<Outcome<Vec<_>>>()?.concat();
                read_values(records, &mut input, &targets, &name, members)?;
            }
        }
    }
}

/// A name with its subscripts and components. Parentheses may span records.
fn take_designator(records: &mut Records) -> Outcome<Vec<u8>> {
    let (mut designator, mut is_open) = (Vec::new(), false);
    loop {
        let rest = records.rest();
        match rest.first() {
            None if is_open => {
                records.skip_record()?;
                records.load()?;
                continue;
            }
            Some(b' ' | b'\t') if rest.trim_ascii_start().first() == Some(&b'(') => {}
            Some(&next)
                if is_open || designator.is_empty() || is_name(&next) || b"%(".contains(&next) =>
            {
                is_open = next == b'(' || is_open && next != b')';
                designator.push(next);
            }
            _ => return Ok(designator),
        }
        records.column += 1;
    }
}

fn read_values(
    records: &mut Records,
    input: &mut ListInput,
    targets: &[Item],
    name: &str,
    members: &Members,
) -> Outcome {
    for &item in targets {
        if !input.has_repeats() {
            let is_end = matches!(input.peek_value(records)?, b'/' | b'&' | b'$');
            let (word, rest) = take_name(records.rest());
            let is_member =
                members.iter().any(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
            let is_lone_name =
                is_member && rest.trim_ascii().is_empty() && item.category != Category::Logical;
            if is_end || is_lone_name || designator_length(records.rest()).is_some() {
                return Ok(());
            }
        }
        input.transfer(records, item).or_else(|cause| match cause.code {
            BAD_VALUE if input.has_met_letters => {
                error(BAD_VALUE, format!("Bad data for namelist object {name}"))
            }
            _ => Err(cause),
        })?;
    }
    if input.has_repeats() {
        error(BAD_VALUE, format!("Repeat count too large for namelist object {name}"))
    } else {
        Ok(())
    }
}
