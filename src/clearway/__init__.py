from clearway.tasks import register_tasks
register_tasks()
