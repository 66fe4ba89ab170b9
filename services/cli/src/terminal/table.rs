use console::{Alignment, Term, measure_text_width, pad_str};

use super::{fit, paint};

/// Columns of cells, each one clean line. On a terminal, rows are cut to its width.
pub struct Table<const N: usize>(Vec<[String; N]>);

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self([headings.map(paint::faint)].into_iter().chain(rows).collect())
    }

    /// The table, or these words if it has no rows.
    pub fn or(self, when_empty: &str) -> String {
        if self.0.len() == 1 {
            return when_empty.into();
        }
        let room = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
        let widths: [usize; N] =
            std::array::from_fn(|column| self.0.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        let line = |row: &[String; N]| {
            let cells = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
            fit(cells.collect::<Vec<_>>().join("  ").trim_end(), room)
        };
        self.0.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// Labelled values, one under another. Those that are absent are left out.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let given: Vec<_> = fields.into_iter().filter_map(|(label, value)| Some((label, value?))).collect();
    let width = given.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let next_line = format!("\n{:width$}  ", "");
    let line = |(label, value): &(&str, String)| {
        format!("{}  {}", paint::faint(&format!("{label:width$}")), value.replace('\n', &next_line))
    };
    given.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_their_colour_or_script() {
        let rows = [[paint::good("done"), "a".into()], ["日本語".into(), "b".into()]];
        let table = Table::new(["ID", "T"], rows).or("none");
        assert_eq!(console::strip_ansi_codes(&table), "ID      T\ndone    a\n日本語  b");
        assert_eq!(Table::new(["ID"], []).or("none"), "none");
    }
}
