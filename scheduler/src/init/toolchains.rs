//! Guessing how a project is installed and tested, from the files that a fresh clone would have.

use std::path::PathBuf;

use hub_core::git::Git;
use hub_core::text;

#[derive(Debug, Default, PartialEq)]
pub struct Commands {
    pub kinds: Vec<&'static str>,
    pub install: Vec<String>,
    pub test: Vec<String>,
}

/// The top-level names of a project, and a way to read them.
struct Tree<'a> {
    names: Vec<&'a str>,
    read: &'a dyn Fn(&str) -> Option<String>,
}

impl Commands {
    pub fn detect(root: &PathBuf) -> Self {
        let names = Git::new(root, ["ls-tree", "--name-only", "HEAD"]).text().unwrap_or_default();
        let read = |name: &str| Git::new(root, ["cat-file", "blob", &format!("HEAD:{name}")]).text().ok();
        Self::of(&Tree { names: names.lines().collect(), read: &read })
    }

    fn of(tree: &Tree<'_>) -> Self {
        let mut found = Self::default();
        if tree.has("Cargo.toml") {
            let whole = if tree.text("Cargo.toml").contains("[workspace") { " --workspace" } else { "" };
            found.add("cargo", ["cargo fetch"], Some(format!("cargo test{whole}")));
        }
        if tree.has("package.json") {
            found.add_javascript(tree);
        }
        if ["pyproject.toml", "setup.py", "requirements.txt"].iter().any(|name| tree.has(name)) {
            found.add_python(tree);
        }
        if tree.has("go.mod") {
            found.add("go", ["go mod download"], Some("go test ./...".into()));
        }
        if found.test.is_empty() {
            let makefile = ["GNUmakefile", "makefile", "Makefile"].map(|name| tree.text(name)).join("\n");
            let has_rule = |target: &&str| {
                let mut rules = makefile
                    .lines()
                    .filter(|line| !line.starts_with(['\t', '#']))
                    .filter_map(|line| line.split_once(':'));
                rules.any(|(targets, rest)| {
                    !rest.starts_with('=') && targets.split_whitespace().any(|name| name == *target)
                })
            };
            if let Some(target) = ["test", "check"].into_iter().find(has_rule) {
                found.add("make", [], Some(format!("make {target}")));
            }
        }
        found
    }

    fn add_javascript(&mut self, tree: &Tree<'_>) {
        let package: serde_json::Value = serde_json::from_str(&tree.text("package.json")).unwrap_or_default();
        let (tool, install) = match () {
            () if tree.has("pnpm-lock.yaml") => ("pnpm", "pnpm install --frozen-lockfile"),
            () if tree.has("yarn.lock") && tree.has(".yarnrc.yml") => ("yarn", "yarn install --immutable"),
            () if tree.has("yarn.lock") => ("yarn", "yarn install --frozen-lockfile"),
            () if tree.has("bun.lock") || tree.has("bun.lockb") => ("bun", "bun install --frozen-lockfile"),
            () if tree.has("package-lock.json") || tree.has("npm-shrinkwrap.json") => {
                ("npm", "npm ci --no-audit --no-fund")
            }
            () => ("npm", "npm install --no-package-lock --no-audit --no-fund"),
        };
        // `npm init` writes a test script that only fails.
        let has_tests =
            package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
        let run = if tool == "bun" { "bun run" } else { tool };
        self.add(tool, [install], has_tests.then(|| format!("{run} test")));
    }

    fn add_python(&mut self, tree: &Tree<'_>) {
        let project = tree.text("pyproject.toml");
        let is_test = |name: &&str| {
            ["tests", "test", "pytest.ini", "conftest.py"].contains(name) || name.starts_with("test_")
        };
        let has_tests = project.contains("pytest") || tree.names.iter().any(is_test);
        if tree.has("uv.lock") {
            return self.add(
                "uv",
                ["uv sync --locked"],
                has_tests.then(|| "uv run --with pytest python -m pytest".into()),
            );
        }
        let requirements = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"].into_iter();
        let mut packages: Vec<String> =
            requirements.filter(|name| tree.has(name)).map(|name| format!("-r {name}")).collect();
        packages.extend(
            (tree.has("setup.py") || project.contains("[project]") || project.contains("[build-system]"))
                .then(|| "-e .".into()),
        );
        packages.push("pytest".into());
        let install = format!(".venv/bin/pip install --quiet {}", packages.join(" "));
        self.add(
            "pip",
            ["python3 -m venv .venv", &install],
            has_tests.then(|| ".venv/bin/python -m pytest".into()),
        );
    }

    fn add<const N: usize>(&mut self, kind: &'static str, install: [&str; N], test: Option<String>) {
        self.kinds.push(kind);
        self.install.extend(install.map(str::to_owned));
        self.test.extend(test);
    }
}

impl Tree<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.contains(&name)
    }

    fn text(&self, name: &str) -> String {
        let text = self.has(name).then(|| (self.read)(name)).flatten();
        text::normalize(&text.unwrap_or_default()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(files: &[(&str, &str)]) -> (String, String) {
        let read = |name: &str| files.iter().find(|file| file.0 == name).map(|file| file.1.to_owned());
        let found = Commands::of(&Tree { names: files.iter().map(|file| file.0).collect(), read: &read });
        (found.install.join("; "), found.test.join("; "))
    }

    #[test]
    fn the_lock_file_picks_the_package_manager() {
        let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}");
        for (lock, install, test) in [
            ("package-lock.json", "npm ci", "npm test"),
            ("pnpm-lock.yaml", "pnpm install", "pnpm test"),
            ("yarn.lock", "yarn install", "yarn test"),
            ("bun.lock", "bun install", "bun run test"),
            ("README.md", "npm install", "npm test"),
        ] {
            let found = detect(&[package, (lock, "")]);
            assert!(found.0.starts_with(install) && found.1 == test, "{lock}: {found:?}");
        }
    }

    #[test]
    fn python_uses_uv_where_the_project_does() {
        assert_eq!(detect(&[("pyproject.toml", ""), ("uv.lock", ""), ("tests", "")]).0, "uv sync --locked");
        let (install, test) = detect(&[("requirements.txt", ""), ("test_a.py", "")]);
        assert_eq!(
            install,
            "python3 -m venv .venv; .venv/bin/pip install --quiet -r requirements.txt pytest"
        );
        assert_eq!(test, ".venv/bin/python -m pytest");
    }

    #[test]
    fn make_is_used_only_when_nothing_else_tests() {
        let makefile = ("Makefile", "check := 1\n.PHONY: test\nlint test: all\n\t./run\n");
        let placeholder =
            ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
        assert_eq!(detect(&[makefile, placeholder]).1, "make test");
        assert_eq!(
            detect(&[makefile, ("go.mod", ""), ("Cargo.toml", "[workspace]")]).1,
            "cargo test --workspace; go test ./..."
        );
        assert_eq!(detect(&[("Makefile", "check := 1\n")]).1, "");
    }
}
