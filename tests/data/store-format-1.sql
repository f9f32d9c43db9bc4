BEGIN TRANSACTION;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY, finished TEXT NOT NULL, source TEXT NOT NULL, episode_id TEXT,
    task TEXT NOT NULL, agent TEXT NOT NULL, seed INTEGER NOT NULL, steps INTEGER NOT NULL,
    outcome TEXT NOT NULL, recording TEXT NOT NULL
);
INSERT INTO "episodes" VALUES(1,'2026-12-31T09:21:46+00:00','client','a','flight4d','split',2,50,'{"failed": 0.0, "congestion": 0.0, "exit_miss": 0.0, "clearances": 4.0, "touched": 2.0}','{"format":1,"task":"flight4d","id":"Flight4DEnv-v0","settings":{"n_flights":5,"n_range":[2,2],"max_steps":50,"hold_steps":5,"max_clearances":40,"w_safe":3.0,"w_clearance":0.15,"collision_rate":3.0},"agent":"split","seed":2,"actions":[0,0,0,0,0,0,2,8,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,7,14,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"forbidden":[],"outcome":{"failed":0.0,"congestion":0.0,"exit_miss":0.0,"clearances":4.0,"touched":2.0}}');
CREATE INDEX by_task ON episodes (task, id);
COMMIT;
PRAGMA application_id = 1131181945;
PRAGMA user_version = 1;
