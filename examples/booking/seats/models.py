from django.db import models


class Seat(models.Model):
    title = models.CharField(max_length=100)
    starts_at = models.DateTimeField()
    holder = models.CharField(max_length=50, blank=True)
    waiting = models.JSONField(default=list)
    # Grows each time the seat is given up or offered anew, so that each booking and each offer has a key of its own.
    turn = models.IntegerField(default=1)

    @property
    def name(self):
        return f"seat-{self.id}-{self.turn}"


class Cursor(models.Model):
    """How far the site has read Tellwell's log of changes. It has one row."""

    value = models.CharField(max_length=50, blank=True)
