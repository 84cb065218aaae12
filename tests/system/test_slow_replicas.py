"""A replica that works slowly has not stalled."""

import pytest


@pytest.mark.soak  # it must outlast the limit for a stall
def test_a_subscriber_that_is_too_busy_to_report_its_position(squall, postgres):
    scenario = """
        setup: |
          CREATE TABLE slow (id serial PRIMARY KEY);
          CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.5); RETURN NEW; END';
          CREATE TRIGGER linger BEFORE INSERT ON slow FOR EACH ROW EXECUTE FUNCTION linger();
          ALTER TABLE slow ENABLE REPLICA TRIGGER linger
        nodes: {primary: {}, subscriber: {replicates: primary, logical: true}}
        actions: {add: INSERT INTO slow DEFAULT VALUES}
        workers: [{count: 1, actions: none, weights: {add: 1}}]
        config: {wal_sender_timeout: 0}
        steps:
          - workload: {actions: 1}
          - cut: subscriber
          - sql: DO 'BEGIN FOR i IN 1..150 LOOP INSERT INTO slow DEFAULT VALUES; COMMIT; END LOOP; END'
          - mend: subscriber
          - check: replicas
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, expect=0, timeout=300)
    assert run.report()["trials"][0]["checks"]["replicas"] > 0
