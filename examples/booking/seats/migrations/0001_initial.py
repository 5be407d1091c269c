from django.db import migrations, models


class Migration(migrations.Migration):
    operations = (
        migrations.CreateModel(
            "Seat",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=100)),
                ("starts_at", models.DateTimeField()),
                ("holder", models.CharField(blank=True, max_length=50)),
                ("waiting", models.JSONField(default=list)),
                ("turn", models.IntegerField(default=1)),
            ],
        ),
        migrations.CreateModel(
            "Cursor",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("value", models.CharField(blank=True, max_length=50)),
            ],
        ),
    )
