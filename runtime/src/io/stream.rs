//! A file with one buffer, which holds either bytes read ahead or bytes not yet written.

use std::fs::File;
use std::io::{Read, Result, Seek, SeekFrom, Write};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Stream {
    file: File,
    /// Anything else, such as a pipe or a terminal, is written at the end of each statement.
    pub is_regular: bool,
    buffer: Vec<u8>,
    /// The position in the file of the start of the buffer.
    start: u64,
    /// How much of the buffer has been read.
    cursor: usize,
    is_writing: bool,
}

impl Stream {
    pub fn new(mut file: File) -> Self {
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let start = if is_regular { file.stream_position().unwrap_or(0) } else { 0 };
        Self { file, is_regular, buffer: Vec::new(), start, cursor: 0, is_writing: false }
    }

    pub fn position(&self) -> u64 {
        self.start + if self.is_writing { self.buffer.len() } else { self.cursor } as u64
    }

    pub fn size(&mut self) -> Result<u64> {
        self.flush()?;
        Ok(self.file.metadata()?.len())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.is_writing && !self.buffer.is_empty() {
            let written = self.file.write_all(&self.buffer);
            self.start += self.buffer.len() as u64;
            self.buffer.clear();
            written?;
        }
        Ok(())
    }

    pub fn seek(&mut self, position: u64) -> Result<()> {
        let offset = position.wrapping_sub(self.start);
        if !self.is_writing && offset <= self.buffer.len() as u64 {
            self.cursor = offset as usize;
        } else if position != self.position() {
            self.restart(position)?;
        }
        Ok(())
    }

    fn restart(&mut self, position: u64) -> Result<()> {
        self.flush()?;
        if self.is_regular && position != self.start + self.buffer.len() as u64 {
            self.file.seek(SeekFrom::Start(position))?;
        }
        self.buffer.clear();
        (self.start, self.cursor) = (position, 0);
        Ok(())
    }

    /// Ends the file here.
    pub fn truncate(&mut self) -> Result<()> {
        let position = self.position();
        self.restart(position)?;
        if self.is_regular && self.size()? > position {
            self.file.set_len(position)
        } else {
            Ok(())
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.is_writing {
            self.restart(self.position())?;
            self.is_writing = true;
        }
        if self.buffer.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
        }
        if bytes.len() > BUFFER_BYTES {
            self.start += bytes.len() as u64;
            return self.file.write_all(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// The bytes ahead. None are left only at the end of the file.
    fn ahead(&mut self) -> Result<&[u8]> {
        if self.is_writing || self.cursor == self.buffer.len() {
            self.restart(self.position())?;
            self.is_writing = false;
            self.buffer.resize(BUFFER_BYTES, 0);
            let count = self.file.read(&mut self.buffer);
            self.buffer.truncate(*count.as_ref().unwrap_or(&0));
            count?;
        }
        Ok(&self.buffer[self.cursor..])
    }

    /// Appends up to `count` bytes, fewer only at the end of the file. Says whether it got all.
    pub fn read(&mut self, mut count: usize, into: &mut Vec<u8>) -> Result<bool> {
        while count > 0 {
            let ahead = self.ahead()?;
            let taken = ahead.len().min(count);
            if taken == 0 {
                return Ok(false);
            }
            into.extend_from_slice(&ahead[..taken]);
            self.cursor += taken;
            count -= taken;
        }
        Ok(true)
    }

    /// Appends a line without its ending. Says whether there was one.
    pub fn read_line(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let before = into.len();
        loop {
            let ahead = self.ahead()?;
            let end = ahead.iter().position(|byte| *byte == b'\n');
            let (taken, is_last) = (end.unwrap_or(ahead.len()), ahead.is_empty());
            into.extend_from_slice(&ahead[..taken]);
            self.cursor += taken + usize::from(end.is_some());
            if end.is_some() || is_last {
                let found = end.is_some() || into.len() > before;
                into.pop_if(|last| *last == b'\r');
                return Ok(found);
            }
        }
    }
}
