//! Namelist input and output.

use super::error::*;
use super::item::{Item, for_each_item};
use super::list::{self, ListInput};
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
        field.push(records.modes.separator());
        records.write(&field)?;
        if position % 6 == 4 {
            new_line(records)?;
            records.write(b" ")?;
        }
    }
    Ok(())
}

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$".contains(byte)
}

fn take_name(text: &[u8]) -> (&[u8], &[u8]) {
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
            b'/' | b'&' | b'$' => return Ok(()),
            b',' | b';' => records.column += 1,
            _ => {
                let length = designator_length(records.rest())
                    .unwrap_or_else(|| take_name(records.rest()).0.len().max(1));
                let designator = records.rest()[..length].to_vec();
                let name = String::from_utf8_lossy(&designator).to_lowercase();
                let Some(targets) = resolve(&designator, members) else {
                    return error(BAD_VALUE, format!("Cannot match namelist object name {name}"));
                };
                records.column += length;
                if input.peek(records)? != b'=' {
                    return error(
                        BAD_VALUE,
                        format!("Equal sign must follow namelist object name {name}"),
                    );
                }
                records.column += 1;
                input = ListInput::for_namelist();
                read_values(records, &mut input, &targets, &name, members)?;
            }
        }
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
            BAD_VALUE => error(BAD_VALUE, format!("Bad data for namelist object {name}")),
            _ => Err(cause),
        })?;
    }
    if input.has_repeats() {
        error(BAD_VALUE, format!("Repeat count too large for namelist object {name}"))
    } else {
        Ok(())
    }
}

/// The scalars that a designator names, in order.
fn resolve(designator: &[u8], members: &Members) -> Option<Vec<Item>> {
    let (name, mut rest) = take_name(designator);
    let mut places =
        vec![members.iter().find(|(own, _)| name.eq_ignore_ascii_case(own.as_bytes()))?.1.clone()];
    let mut is_selected = false;
    while let Some((&first, after)) = rest.trim_ascii_start().split_first() {
        if first == b'%' {
            let (name, after) = take_name(after);
            let records = places.iter().flat_map(Place::elements);
            places = records.map(|record| member(&record, name)).collect::<Option<_>>()?;
            (rest, is_selected) = (after, false);
        } else {
            let close = after.iter().position(|byte| *byte == b')')?;
            let (subscripts, is_last) =
                (std::str::from_utf8(&after[..close]).ok()?, close + 1 == after.len());
            let select = |place: &Place| match place.rank {
                1.. if !is_selected => section(place, subscripts, is_last),
                _ => Some(vec![substring(place, subscripts)?]),
            };
            places = places.iter().map(select).collect::<Option<Vec<_>>>()?.concat();
            (rest, is_selected) = (&after[close + 1..], true);
        }
    }
    Some(places.iter().map(items).collect::<Outcome<Vec<_>>>().ok()?.concat())
}

fn member(record: &Place, name: &[u8]) -> Option<Place> {
    let members = record.info.members;
    match members.iter().find(|member| name.eq_ignore_ascii_case(member.name.as_bytes())) {
        Some(own) => Some(record.member(own)),
        None => member(&record.member(members.first().filter(|_| record.info.extends)?), name),
    }
}

/// `first:last:step` within `dim`, as the dimension that it selects and the offset of its start.
fn range(subscript: &str, dim: Dim) -> Option<(Dim, i64)> {
    let parts: Vec<_> = subscript.split(':').map(str::trim).collect();
    let number = |index: usize, default: i64| match parts.get(index) {
        None | Some(&"") => Some(default),
        Some(text) => text.parse::<i32>().ok().map(i64::from),
    };
    let (upper, first) = (dim.lower + dim.extent - 1, number(0, dim.lower)?);
    let (last, step) = (number(1, if parts.len() == 1 { first } else { upper })?, number(2, 1)?);
    let extent = (last - first + step).checked_div(step)?.max(0);
    let is_inside = [first, last].iter().all(|index| (dim.lower..=upper).contains(index));
    is_inside.then_some((
        Dim { lower: 1, extent, stride: dim.stride * step },
        (first - dim.lower) * dim.stride,
    ))
}

/// As an extension, values that follow one element go on to the elements after it.
fn section(array: &Place, subscripts: &str, is_last: bool) -> Option<Vec<Place>> {
    let mut section = array.clone();
    if subscripts.split(',').count() != array.rank {
        return None;
    }
    for (dim, subscript) in section.dims.iter_mut().zip(subscripts.split(',')) {
        let (selected, offset) = range(subscript, *dim)?;
        (*dim, section.base) = (selected, section.base.wrapping_offset(offset as isize));
    }
    if subscripts.contains(':') || !is_last {
        return Some(vec![section]);
    }
    Some(
        array
            .addresses()
            .skip_while(|address| *address != section.base)
            .map(|address| array.element(address))
            .collect(),
    )
}

fn substring(strings: &Place, subscripts: &str) -> Option<Place> {
    let whole = Dim { lower: 1, extent: strings.element_bytes as i64, stride: 1 };
    let (part, offset) = range(subscripts, whole)
        .filter(|(part, _)| part.stride == 1 && strings.info.category == Category::Character)?;
    Some(Place {
        base: strings.base.wrapping_offset(offset as isize),
        element_bytes: part.extent as usize,
        ..strings.clone()
    })
}
