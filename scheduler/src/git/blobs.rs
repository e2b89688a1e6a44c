//! Reading many blobs with one git command.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take};

use hub_core::{Context, Result, err};

use super::Repository;

pub struct Blobs(BufReader<File>);

impl Repository {
    /// The blobs that `ids` names, one to a line, in that order.
    pub fn blobs(&self, ids: File) -> Result<Blobs> {
        Ok(Blobs(BufReader::new(self.git(["cat-file", "--batch"]).stdin(ids).run()?.stdout)))
    }
}

impl Blobs {
    /// Each must be read to its end before the next is asked for.
    pub fn next(&mut self) -> Result<Option<Take<&mut BufReader<File>>>> {
        let mut header = String::new();
        // A line break follows each blob.
        while header.trim().is_empty() {
            if self.0.read_line(&mut header).context("cannot read git's output")? == 0 {
                return Ok(None);
            }
        }
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| err!(Failed, "git cannot read an object: {}", header.trim()))?;
        Ok(Some((&mut self.0).take(size)))
    }
}
