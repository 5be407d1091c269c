from datetime import timedelta

from django.core.management.base import BaseCommand
from django.utils import timezone

from seats.models import Seat


class Command(BaseCommand):
    help = "Adds a seat for this time tomorrow."

    def add_arguments(self, parser):
        parser.add_argument("title")

    def handle(self, title, **_):
        Seat.objects.create(title=title, starts_at=timezone.now() + timedelta(days=1))
