//! The parts of a Markdown page.

/// Each fenced block's opening words and body.
pub fn blocks(page: &str) -> Vec<(&str, String)> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some((indent, opening)) = lines.find_map(|line| {
        line.split_once("```")
            .filter(|(indent, _)| indent.trim().is_empty())
    }) {
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        let unindented = |line: &str| format!("{}\n", line.strip_prefix(indent).unwrap_or(line));
        blocks.push((opening, body.map(unindented).collect()));
    }
    blocks
}

/// The stretches between fenced blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2)
}

pub fn code_spans(page: &str) -> impl Iterator<Item = &str> {
    prose(page).flat_map(|text| text.split('`').skip(1).step_by(2))
}

pub fn links(page: &str) -> impl Iterator<Item = &str> {
    let outside_code = prose(page).flat_map(|text| text.split('`').step_by(2));
    outside_code.flat_map(|text| {
        text.split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
    })
}

/// The names that GitHub gives the headings.
pub fn anchors(page: &str) -> impl Iterator<Item = String> {
    let headings = prose(page)
        .flat_map(str::lines)
        .filter(|line| line.starts_with('#'));
    headings.map(|heading| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    })
}
