CARGO ?= cargo
export CARGO

.PHONY: run test overnight lint bench

# Builds radian and runs `radian up` on REPO, or else on a small sample project.
run:
	scripts/install-system-deps
	$(CARGO) build --release --locked
	scripts/run $(if $(REPO),"$(REPO)")

test: lint
	$(CARGO) test --workspace --locked --no-run
	scripts/install-test-deps
	scripts/loopback-only $(CARGO) test --workspace --frozen --no-fail-fast
	npm --prefix web run types -- --check
	scripts/loopback-only npm --prefix web test

# Runs TASKS tasks under random kills, and audits the result. See docs/reliability.md.
TASKS ?= 200
SEED ?= 1
overnight:
	scripts/install-system-deps
	$(CARGO) test --workspace --locked --test blackbox --no-run
	CAMPAIGN_TASKS=$(TASKS) CAMPAIGN_SEED=$(SEED) scripts/loopback-only \
		$(CARGO) test --workspace --frozen --test blackbox -- --nocapture tasks::campaign

# Measures radian beside its peers. ROWS="chain list" picks some of the rows.
bench:
	scripts/install-bench-deps
	$(CARGO) bench --locked --bench speed --no-run
	scripts/loopback-only $(CARGO) bench --frozen --quiet --bench speed -- $(ROWS)

lint:
	scripts/install-system-deps
	@$(CARGO) clippy --version >/dev/null 2>&1 && $(CARGO) fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	npm --prefix web run lint
